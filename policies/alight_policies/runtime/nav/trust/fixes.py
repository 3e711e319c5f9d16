"""Whether `pose` still corrects odometry, and how far that may have strayed without it."""

import math
from collections import deque
from dataclasses import replace

from alight.geometry import Pose
from alight.ground.drift import Drift
from alight.ground.localisation import Localiser
from alight.readings import MAP_FRAME, Odometry, PoseFix, is_plausible
from alight.robots.ground import Robot
from alight_policies.runtime.nav.trust.fix_timing import FixTiming
from alight_policies.runtime.nav.trust.odometry import OdometryCheck

# AMCL and SLAM fall silent while the robot stands, so time alone means nothing, unless fixes
# have been seen to come while it has hardly moved.
_SILENT_SECONDS, _SILENT_METRES, _UNMOVED = 1.5, 0.8, 0.05
_MOST_DRIFT = 0.25  # Metres: more, and a goal that seems reached is not.
_SAME_PLACE, _UNSETTLING, _SETTLING_SECONDS = 0.01, 0.3, 1.0
_LEAPS, _LEAPING_SECONDS = 5, 6.0
_RESTLESS_SECONDS = 4.0  # Longer than it takes to find the age of a late `pose`.


class FixCheck:
    def __init__(self, robot: Robot, localiser: Localiser, odometry: OdometryCheck) -> None:
        self.timing = FixTiming(odometry)
        self.is_silent = self._is_leaping = False
        self.is_settled, self._unsettled_at = True, -math.inf
        """Whether the last fixes lay about where odometry had led."""
        self._taken_at, self._restless_seconds = math.inf, 0.0
        self._localiser, self._drift = localiser, Drift(robot)
        self._waiting: PoseFix | None = None
        self._anchor: tuple[tuple[float, ...], tuple[float, ...]] | None = None
        self._position: tuple[float, ...] | None = None
        self._fixed_at, self._metres_since = -math.inf, 0.0
        self._leapt_at = deque([-math.inf] * _LEAPS, _LEAPS)
        self._ignored, self._silent_metres = "", _SILENT_METRES

    @property
    def is_correcting(self) -> bool:
        return self._localiser.is_localised and not self.is_silent

    @property
    def drift(self) -> float:
        """Metres by which odometry may have strayed; 0 while `pose` corrects it."""
        return 0.0 if self.is_correcting else self._drift.metres

    @property
    def warning(self) -> str:
        if self.is_silent:
            return (
                f"pose has stopped, and odometry may be {self.drift:.1f} m off: see to its source"
            )
        if self._restless_seconds > _RESTLESS_SECONDS:
            return "pose keeps parting from odom, so the robot creeps: see to the localiser"
        return self._ignored

    @property
    def fault(self) -> str:
        """Why nothing in the map frame can be driven by; empty if it can."""
        if self._is_leaping:
            return "pose keeps leaping: see to the localiser, let only one publish, then call start"
        if self.is_silent and self.drift > _MOST_DRIFT:
            return "pose has stopped: restart the localiser, or call start to go on by odometry"
        return ""

    def use_model(self, robot: Robot) -> None:
        self._drift.use_model(robot)

    def go_on(self) -> None:
        """Somebody has seen to the fault, or accepts it."""
        if self.fault:
            self._is_leaping = False
            self._drift.reset()

    def reset_drift(self) -> None:
        self._drift.reset()

    def add_odometry(self, odometry: Odometry, began_anew: bool) -> None:
        if began_anew:
            self._drift.reset()
        elif self._position is not None:
            self._metres_since += math.dist(odometry.position, self._position)
        self._position = odometry.position
        self._drift.add(odometry)

    def take(self, now: float, fix: PoseFix | None, scans_offset: float | None) -> bool:
        """Once a step, with the seconds from the scans' clock to odometry's. Returns whether the
        pose jumped."""
        if fix and fix.frame != MAP_FRAME:
            self._ignored = f"pose is ignored: its frame is '{fix.frame}', and not map"
        elif fix and is_plausible(*fix.pose) and not self._hangs(fix.pose):
            self._waiting, self._ignored = fix, ""
        jumped = False
        if self._waiting is not None and (odometry := self._localiser.odometry):
            stamp = self.timing.stamp_of(self._waiting, odometry.stamp, scans_offset)
            jumped = self._localiser.add_fix(replace(self._waiting, stamp=stamp))
            self._waiting = None
            if self._localiser.innovation > _UNSETTLING:
                self._unsettled_at = now
            if 0 < self._metres_since < _UNMOVED:
                self._silent_metres = 2 * _UNMOVED
            self._fixed_at, self._metres_since = now, 0.0
            self._drift.reset()
        if jumped:
            self._leapt_at.append(now)
            self._is_leaping |= now - self._leapt_at[0] < _LEAPING_SECONDS
        self._settle(now)
        has_moved = self._metres_since > self._silent_metres
        is_overdue = has_moved and now - self._fixed_at > _SILENT_SECONDS
        self.is_silent = self._localiser.is_localised and is_overdue
        return jumped

    def _settle(self, now: float) -> None:
        """Each settled second makes up for one that was not, so a moment's calm clears nothing."""
        seconds, self._taken_at = max(now - self._taken_at, 0.0), now
        self.is_settled = now - self._unsettled_at > _SETTLING_SECONDS
        seconds = self._restless_seconds + (-seconds if self.is_settled else seconds)
        self._restless_seconds = min(max(seconds, 0.0), _RESTLESS_SECONDS + _SETTLING_SECONDS)

    def _hangs(self, pose: Pose) -> bool:
        """A localiser that hangs may go on sending its last place, and hold the robot there."""
        if (here := self._position) is None:
            return False
        if self._anchor is None or math.dist(pose[:2], self._anchor[0]) > _SAME_PLACE:
            self._anchor = pose[:2], here
        return math.dist(here, self._anchor[1]) > 2 * _UNMOVED
