"""Returns that have slipped out of the lidar's view."""

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.robots.ground import Robot
from alight_policies.runtime.nav.trust.bearings import bearings_of

_METRES, _CELL = 1.0, 0.02


class HiddenReturns:
    """Time does not take an obstacle away: one is kept until its place is seen again, or the robot
    has left it behind."""

    def __init__(self, robot: Robot) -> None:
        self.points = np.empty((0, 2))
        """In the odom frame."""
        self._previous: tuple[Beams, Pose] | None = None
        self.use_model(robot)

    def use_model(self, robot: Robot) -> None:
        self._footprint, self._mount = robot.footprint, np.array([robot.lidar.x, robot.lidar.y])

    def forget(self) -> None:
        self.points, self._previous = np.empty((0, 2)), None

    def update(
        self, beams: Beams, pose: Pose, unseen: Array, too_near: float, speed: float
    ) -> None:
        """A scan at odometry's `pose`, which shows nothing on the `unseen` bearings, nor within
        `too_near` metres of the lidar."""
        (previous, then), self._previous = self._previous or (beams, pose), (beams, pose)
        within = _METRES * max(speed, 1.0)
        if not len(self.points) and not unseen.any():
            moved = np.hypot(*(pose.to_parent(self._mount) - then.to_parent(self._mount)))
            if not (previous.ranges <= too_near + moved).any():
                return
        points = np.vstack([then.to_parent(previous.obstacles(within)), self.points])
        near = pose.to_child(points)
        offsets = near - self._mount
        is_hidden = unseen[bearings_of(offsets)] | (np.hypot(*offsets.T) < too_near)
        clearances = self._footprint.clearance(*near[is_hidden].T)
        points = points[is_hidden][(clearances > 0) & (clearances < within)]
        self.points = points[np.unique(np.floor(points / _CELL) @ (1, 1j), return_index=True)[1]]
