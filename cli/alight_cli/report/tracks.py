"""Where a recording's robots believed they were, and what their lidar saw from there."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from alight.core import messages
from alight.geometry import Array, Pose, Vector3
from alight.ground.localisation import Localiser
from alight.ground.scan import ScanAdapter
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.recording.reader import RecordedStep
from alight.robots import Robot
from alight.robots.loading import robot_from
from alight.util.thinning import Thinned
from alight_cli.report.tallies import Returns

MOST_SHEETS = 4
_MOST_SAMPLES, _MOST_PLACES = 30_000, 1000
_SAMPLE_SECONDS, _SCAN_SECONDS = 0.09, 0.45
_SIGHT = 6.0  # Metres. Beyond it, a small error of heading smears the walls.


class Sample(NamedTuple):
    stretch: int
    """Counts the times that the pose leapt, or the pilot was restarted."""
    robots: dict[str, tuple[Vector3, str]]
    """The position and the driver, by name."""


@dataclass
class Sheet:
    """All that lies in one frame. Odometry's is another one whenever it begins anew."""

    frame: str
    began: float
    """Seconds into the recording."""
    samples: Thinned[Sample]
    steps: int = 0
    returns: Returns = field(default_factory=Returns)
    places: dict[str, Thinned[Vector3]] = field(
        default_factory=lambda: defaultdict(lambda: Thinned(_MOST_PLACES))
    )
    """By the kind of incident."""


class Tracks:
    def __init__(self) -> None:
        self.sheets: dict[tuple[str, int], Sheet] = {}
        self.dropped_sheets = 0
        self._sheet: Sheet | None = None
        self._part, self._stretch = -1, 0
        self._sampled_at = self._scanned_at = -math.inf
        self._localiser, self._origin = Localiser(), Pose()
        self._adapter: ScanAdapter | None = None
        self._odometry: dict[str, RecordedStep] = {}

    def add(self, step: RecordedStep, about: Mapping[str, str], seconds: float) -> None:
        """`about` is the reader's, and `seconds` count from the recording's start."""
        status, drones = step.status, step.status.get("drones")
        self._stretch += step.part != self._part or bool(status.get("pose_jumped"))
        if step.part != self._part:
            robot = robot_from(json.loads(about["robot"]), "the recording's robot")
            self._adapter = ScanAdapter(robot) if isinstance(robot, Robot) else None
            self._part, self._localiser, self._odometry = step.part, Localiser(), {}
        if drones:
            self._odometry |= {name: step for name in drones if f"{name}/odom" in step.entries}
        else:
            self._localise(step)
        if not self._odometry and self._localiser.odometry is None:
            self._sheet = None
            return
        robots = drones or {"": status}
        frame = MAP_FRAME if drones else status["frame"]
        sheet = self._sheet = self._sheet_for(frame, seconds, len(robots))
        sheet.steps += 1
        if seconds - self._sampled_at >= _SAMPLE_SECONDS:
            self._sampled_at = seconds
            if sheet.samples.wants_next():
                seen = ((name, self._position(name), each) for name, each in robots.items())
                placed = {name: (at, each["driver"]) for name, at, each in seen if at}
                sheet.samples.add(Sample(self._stretch, placed))
        if "scan" in step.entries and seconds - self._scanned_at >= _SCAN_SECONDS:
            self._scanned_at = seconds
            sheet.returns.add(self._returns(step))

    def note(self, kind: str, robot: str) -> None:
        """An incident, where that robot was in the last step."""
        if self._sheet is not None and (position := self._position(robot)):
            places = self._sheet.places[kind]
            if places.wants_next():
                places.add(position)

    def _localise(self, step: RecordedStep) -> None:
        localiser, origin = self._localiser, step.status.get("odom_origin")
        if (message := step.message("odom")) and _is_plausible(
            *(odometry := messages.odometry_of(message)).pose
        ):
            localiser.add_odometry(odometry)
        # Without the pilot's own word, its correction is worked out again from the same fixes.
        if not origin and localiser.odometry and (message := step.message("pose")):
            fix = messages.fix_of(message)
            if fix.frame == MAP_FRAME and _is_plausible(*fix.pose):
                localiser.add_fix(fix)
        self._origin = Pose(*origin) if origin else localiser.from_fixed(ODOM_FRAME) or Pose()

    def _position(self, robot: str) -> Vector3 | None:
        if not robot and self._localiser.odometry is not None:
            x, y, _ = self._origin.compose(self._localiser.odometry.pose)
            return x, y, 0.0
        if robot not in self._odometry:
            return None
        position = messages.odometry_of(self._odometry[robot].message(f"{robot}/odom")).position
        return position if _is_plausible(*position) else None

    def _returns(self, step: RecordedStep) -> Array:
        if self._adapter is None:
            return np.empty((0, 2))
        scan = messages.scan_of(step.message("scan"))
        pose = self._origin.compose(self._localiser.odometry_at(scan.stamp))
        return pose.to_parent(self._adapter.adapt(scan).obstacles(_SIGHT))

    def _sheet_for(self, frame: str, seconds: float, robots: int) -> Sheet:
        key = frame, 0 if frame == MAP_FRAME else self._stretch
        if key not in self.sheets:
            if len(self.sheets) > MOST_SHEETS:
                del self.sheets[min(self.sheets, key=lambda each: self.sheets[each].steps)]
                self.dropped_sheets += 1
            self.sheets[key] = Sheet(frame, seconds, Thinned(2 * (_MOST_SAMPLES // (2 * robots))))
        return self.sheets[key]


def _is_plausible(*values: float) -> bool:
    return all(abs(value) < 1e8 for value in values)
