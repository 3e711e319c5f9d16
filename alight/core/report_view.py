"""What a family tells `alight report`. Metres and seconds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from alight.core import messages
from alight.core.status import Status
from alight.geometry import Array, Vector3
from alight.readings import MAP_FRAME, is_plausible

if TYPE_CHECKING:
    from alight.core.grid import Grid
    from alight.logs.bags import Bag
    from alight.recording.reader import RecordedStep


class Locator:
    """Follows where the robots of one run of a pilot believed they were. This one goes by each
    robot's `odom`, if it has any, which it takes to be in the map frame."""

    frame = ""
    """That of the positions; empty while there are none."""
    has_jumped = False
    """Whether the positions began anew in the last step."""

    def __init__(self, robot: Any) -> None:
        self._steps: dict[str, RecordedStep] = {}

    def follow(self, step: RecordedStep, statuses: Mapping[str, Status]) -> None:
        self._steps |= {name: step for name in statuses if _odom(name) in step.entries}
        self.frame = MAP_FRAME if self._steps else ""

    def position(self, name: str) -> Vector3 | None:
        """It is asked for only now and then, so decode here what `follow` need not."""
        if name not in self._steps:
            return None
        position = messages.odometry_of(self._steps[name].message(_odom(name))).position
        return position if is_plausible(*position) else None

    def obstacles(self, step: RecordedStep) -> Array | None:
        """(n, 2) in `frame`: those that were sensed in the last step, if any sensor spoke."""
        return None


class LoggedRun(NamedTuple):
    """What a family makes of a bag that no pilot recorded."""

    figures: Mapping[str, str]
    """By their headings."""
    note: str
    trail: Array
    """(n, 2)."""
    floor: tuple[Grid, Array] | None
    """A map, and which of its cells are free."""
    curves: Mapping[str, Mapping[str, Array]]
    """By title and by legend, rows (n, 2) of seconds and a value."""


class ReportView:
    """The defaults give every table and curve, and a map if the robot publishes `odom`."""

    locator = Locator
    robots_noun, episode_noun = "robots", "Course"
    has_height = False
    """Whether a recording is also drawn from the side."""
    obstacles_legend = ""
    """For what the locator's `obstacles` gives."""
    map_note = ""
    figures: Mapping[str, tuple[str, str]] = {}
    """By their keys in an evaluation, the heading and the format of the family's own."""

    def logged_run(self, bag: Bag, given: Mapping[str, str], robot: str | None) -> LoggedRun | None:
        """None if the bag holds nothing of this family's. `given` names topics."""
        return None


def _odom(name: str) -> str:
    return f"{name}/odom" if name else "odom"
