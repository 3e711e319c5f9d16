"""Whether `pose` still corrects odometry, and how far that may have strayed without it."""

import math
from collections import deque
from dataclasses import replace

from alight.drift import Drift
from alight.geometry import Pose
from alight.localisation import Localiser
from alight.readings import MAP_FRAME, Odometry, PoseFix
from alight.robots import Robot
from alight_policies.runtime.trust.odometry import is_plausible

# AMCL and SLAM fall silent while the robot stands, so time alone means nothing, unless fixes
# have been seen to come while it has hardly moved.
_SILENT_SECONDS, _SILENT_METRES, _UNMOVED = 1.5, 0.8, 0.05
_MOST_DRIFT = 0.25  # Metres: more, and a goal that seems reached is not.
_LEAPS, _LEAPING_SECONDS = 4, 6.0


class FixCheck:
    def __init__(self, robot: Robot, localiser: Localiser) -> None:
        self.is_silent = self._is_leaping = False
        self._localiser, self._drift = localiser, Drift(robot)
        self._waiting: PoseFix | None = None
        self._last: Pose | None = None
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
        return self._ignored

    @property
    def fault(self) -> str:
        """Why nothing in the map frame can be driven by; empty if it can."""
        if self._is_leaping:
            return "pose keeps leaping: give the localiser its place anew, and let only one publish"
        if self.is_silent and self.drift > _MOST_DRIFT:
            return "pose has stopped: restart the localiser, or call start to go on by odometry"
        return ""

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
        # A localiser that hangs may go on sending its last pose, which would hold the robot there.
        elif (
            fix and is_plausible(*fix.pose) and not (fix.pose == self._last and self._metres_since)
        ):
            self._waiting, self._last, self._ignored = fix, fix.pose, ""
        jumped = False
        if self._waiting is not None and (odometry := self._localiser.odometry):
            fix, self._waiting = _on_clock(self._waiting, odometry.stamp, scans_offset), None
            jumped = self._localiser.add_fix(fix)
            if 0 < self._metres_since < _UNMOVED:
                self._silent_metres = 2 * _UNMOVED
            self._fixed_at, self._metres_since = now, 0.0
            self._drift.reset()
        if jumped:
            self._leapt_at.append(now)
        self._is_leaping = now - self._leapt_at[0] < _LEAPING_SECONDS
        is_overdue = (
            now - self._fixed_at > _SILENT_SECONDS and self._metres_since > self._silent_metres
        )
        self.is_silent = self._localiser.is_localised and is_overdue
        return jumped


def _on_clock(fix: PoseFix, newest: float, scans_offset: float | None) -> PoseFix:
    """A localiser stamps by odometry's clock or by the scans': the likelier makes it recent."""
    stamps = (newest,) if scans_offset is None else (fix.stamp, fix.stamp + scans_offset)
    return replace(fix, stamp=min(stamps, key=lambda stamp: abs(newest - stamp)))
