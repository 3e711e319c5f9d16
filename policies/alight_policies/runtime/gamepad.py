"""What an operator means by the axes and buttons of `joy` messages."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from alight.core.teleop import TeleopMap
from alight.errors import AlightError
from alight.piloting import FAILURE_MARK, REPOSITIONING_MARK, SUCCESS_MARK
from alight.readings import STOP, Command
from alight_policies.runtime.takeover import OPERATOR_TIMEOUT

LayoutName = Literal["auto", "xbox", "playstation", "sdl", "none"]
_DEAD_ZONE = 0.1
_RELEASE_SECONDS = 0.3


class Layout(NamedTuple):
    """Indices. The left stick is axes 0 and 1 in all; left and up are positive."""

    right_stick: int
    dead_man: int
    start: int
    west: int
    north: int
    south: int = 0
    east: int = 1


LAYOUTS = {
    "xbox": Layout(right_stick=3, dead_man=4, start=7, west=2, north=3),
    "playstation": Layout(right_stick=3, dead_man=4, start=9, west=3, north=2),
    "sdl": Layout(right_stick=2, dead_man=9, start=6, west=2, north=3),
}
_BY_COUNTS = {(8, 11): "xbox", (8, 13): "playstation", (6, 15): "sdl", (6, 21): "sdl"}
"""Of axes and buttons."""


class Meant(NamedTuple):
    teleop: Command | None = None
    request: Literal["start", "stop", "release"] | None = None
    mark: str | None = None


class Gamepad:
    """Linux reports all buttons of a pad that drops out as let go. So letting go of the dead-man
    button hands back only if messages keep coming."""

    def __init__(self, layout: LayoutName, teleop: TeleopMap) -> None:
        self._layout, self._teleop = layout, teleop
        self._pressed: set[int] = set()
        self._heard_at = self._held_at = -math.inf
        self._has_taken_over = False

    def hear(self, now: float, axes: Sequence[float], buttons: Sequence[int]) -> Meant:
        layout, pressed = self._layout_of(axes, buttons), {i for i, x in enumerate(buttons) if x}
        new = pressed - self._pressed
        self._has_taken_over &= now - self._heard_at < OPERATOR_TIMEOUT
        self._pressed, self._heard_at = pressed, now
        if layout.east in new or layout.start in new:
            self._has_taken_over = False
            return Meant(request="stop" if layout.east in pressed else "start")
        marks = {layout.south: SUCCESS_MARK, layout.west: FAILURE_MARK}
        marks[layout.north] = REPOSITIONING_MARK
        mark = next((marks[button] for button in new if button in marks), None)
        if layout.dead_man in pressed:
            command, self._held_at = self._command(axes, layout), now
            self._has_taken_over |= command != STOP
            return Meant(command, mark=mark)
        if self._has_taken_over and now - self._held_at >= _RELEASE_SECONDS:
            self._has_taken_over = False
            return Meant(request="release", mark=mark)
        return Meant(STOP if self._has_taken_over else None, mark=mark)

    def _layout_of(self, axes: Sequence[float], buttons: Sequence[int]) -> Layout:
        counts = len(axes), len(buttons)
        layout = LAYOUTS.get(_BY_COUNTS.get(counts, "") if self._layout == "auto" else self._layout)
        if layout is None or counts[0] < layout.right_stick + 2 or counts[1] <= max(layout):
            raise AlightError(
                f"a pad with {counts[0]} axes and {counts[1]} buttons does not fit gamepad:="
                f"{self._layout}. Give xbox, playstation or sdl, or run ROS's game_controller_node"
            )
        return layout

    def _command(self, axes: Sequence[float], layout: Layout) -> Command:
        right = layout.right_stick
        indices = {"left_x": 0, "left_y": 1, "right_x": right, "right_y": right + 1}
        return Command(
            **{x.name: x.fastest * _deflection(axes[indices[x.stick]]) for x in self._teleop.axes}
        )


def _deflection(axis: float) -> float:
    if not _DEAD_ZONE < abs(axis) < 1.01:
        return 0.0
    return math.copysign(min((abs(axis) - _DEAD_ZONE) / (1 - _DEAD_ZONE), 1), axis)
