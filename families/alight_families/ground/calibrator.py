"""Whether a ground robot's lidar points where its robot file says, told from a recording.

A lidar that is askew misleads the planner and the safety filter as well as the policy, and no
residual can mend those. So a version says how far it is turned, and its pilot turns each scan back.
"""

import cmath
import math
from collections import deque

import numpy as np

from alight.core import messages
from alight.geometry import Array, Pose, wrap_angle
from alight.ground.scan import Beams, ScanAdapter
from alight.ground.scan_matching import LEAST_FIT, LEAST_POINTS, Surface, surroundings
from alight.recording.reader import RecordedStep
from alight.robots.ground import Robot
from alight.tasks.nav.task import NavTask
from alight_policies.runtime.metadata import MOST_LIDAR_TURN, LidarTurn
from alight_policies.runtime.nav.trust.agreement import turn_on

_MOVE_METRES, _MOVE_RADIANS = 0.25, 0.25
_MOVES, _WIDEST_SPREAD = 24, 0.12
# On a curve, a robot that pivots off base_link slides sideways, as if its lidar were askew.
_MOST_BEND = 0.04  # Radians, of the median move.
_LEAST_TURN = 0.05  # Radians. Less does little harm, and may be noise.
_RESTING_SCANS = 30  # After a move that tells nothing new: matching is most of the work.


class LidarYawCalibrator:
    """A robot drives where it faces, so its scans flow past askew if its lidar is."""

    def __init__(self, task: NavTask, found: LidarTurn | None) -> None:
        self.found = found
        """It stands until the moves tell otherwise."""
        self._task, self._robot = task, task.robot
        self._adapter = ScanAdapter(self._robot, self._turn)
        self._moves: deque[tuple[float, float]] = deque(maxlen=_MOVES)
        """The lidar's turn that each tells of, and by how much the robot turned in it."""
        self._odometry: RecordedStep | None = None
        self._scan: RecordedStep | None = None
        self._start: tuple[Pose, RecordedStep] | None = None
        self._scans_to_skip = 0
        self._recorded: Array | None = None
        self._before: Array | None = None
        """The last observation, as it was recorded and as it was corrected."""

    def use_robot(self, robot: Robot) -> None:
        if robot.lidar != self._robot.lidar:
            self._moves.clear()
        self._robot, self._odometry, self._scan, self._start = robot, None, None, None
        self._adapter = ScanAdapter(robot, self._turn)

    def correct(self, step: RecordedStep, observation: Array | None) -> Array | None:
        """With its scan as it truly lay."""
        if "odom" in step.entries:
            self._odometry = step
        if "scan" in step.entries:
            self._scan = step
            self._scans_to_skip -= 1
            if self._scans_to_skip < 0 and self._odometry is not None:
                self._move_to(messages.odometry_of(self._odometry.message("odom")).pose, step)
        if self.found is None or self._scan is None or observation is None:
            return observation
        beams = self._beams_of(self._scan)
        is_blank = not np.isfinite(beams.ranges).any()  # The pilot may have kept an earlier one.
        before = self._before if self._is_history_of(observation) else None
        self._recorded = observation
        self._before = observation if is_blank else self._task.with_scan(observation, beams, before)
        return self._before

    def findings(self) -> dict[str, LidarTurn | None]:
        return {"lidar_turn": self.found}

    def _is_history_of(self, observation: Array) -> bool:
        """Whether the pilot made it a period after the one that was last corrected."""
        return self._recorded is not None and self._task.selection.layout.follows(
            self._recorded, observation
        )

    @property
    def _turn(self) -> float:
        return turn_on(self._robot, self.found)

    def _beams_of(self, step: RecordedStep) -> Beams:
        return self._adapter.adapt(messages.scan_of(step.message("scan")))

    def _move_to(self, pose: Pose, step: RecordedStep) -> None:
        if not math.isfinite(sum(pose)):
            return
        start, first = self._start = self._start or (pose, step)
        move = start.inverse().compose(pose)
        lengths = math.hypot(move.x, move.y) / _MOVE_METRES
        if abs(wrap_angle(move.yaw)) > _MOVE_RADIANS or lengths > 3:
            self._start = pose, step
        elif lengths >= 1:
            self._start = None
            before, after = (surroundings(self._beams_of(each)) for each in (first, step))
            if (error := self._error_in(move, before, after)) is not None:
                self._take(self._turn + error, wrap_angle(move.yaw))
            is_news = error is not None and abs(error) > _LEAST_TURN
            if len(self._moves) == _MOVES and not is_news:
                self._scans_to_skip = _RESTING_SCANS

    def _error_in(self, move: Pose, before: Array, after: Array) -> float | None:
        """The angle from the way that the scans say the lidar went to the way that it did."""
        if min(len(before), len(after)) < LEAST_POINTS:
            return None
        fit, matched, _ = Surface(before).match(after, move)
        mount = complex(self._robot.lidar.x, self._robot.lidar.y)
        swing = mount * (cmath.exp(1j * matched.yaw) - 1)
        # A worn wheel bends a path that odometry takes for straight.
        bend = cmath.exp(0.5j * wrap_angle(matched.yaw - move.yaw))
        driven, seen = complex(move.x, move.y) * bend + swing, complex(*matched[:2]) + swing
        has_slipped = not 0.5 * abs(driven) < abs(seen) < 2 * abs(driven)
        return None if fit < LEAST_FIT or has_slipped else cmath.phase(driven / seen)

    def _take(self, turn: float, bend: float) -> None:
        self._moves.append((turn, bend))
        turns, bends = np.transpose(self._moves)
        low, middle, high = np.percentile(turns, (25, 50, 75)).tolist()
        is_sure = len(turns) == _MOVES and high - low < _WIDEST_SPREAD
        is_sure = is_sure and abs(np.median(bends)) < _MOST_BEND
        if is_sure and abs(middle - self._turn) > _LEAST_TURN and abs(middle) <= MOST_LIDAR_TURN:
            radians = round(middle, 3) if abs(middle) > _LEAST_TURN else 0.0
            self.found = LidarTurn(stated_yaw=self._robot.lidar.yaw, radians=radians)
            self._adapter = ScanAdapter(self._robot, radians)
