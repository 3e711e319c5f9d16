"""Everything that the robot knows of the floor: a map, its own scans, and a geofence."""

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array, Pose, resample
from alight.ground.localisation import Localiser
from alight.ground.routes.field import planning_resolution
from alight.ground.routes.planner import Terrain
from alight.ground.routes.sensed import SensedGrid
from alight.readings import ODOM_FRAME
from alight.robots.ground import Robot

_EXPLAINED_WITHIN = 0.2  # A return this near a mapped wall is that wall, seen from a noisy pose.
_UNSEEN_MARGIN = 1.5
_FENCE_SPACING = 0.04


class Costmap:
    """Gives points in the localiser's frame. A map only counts once the robot is localised."""

    def __init__(self, robot: Robot, localiser: Localiser) -> None:
        self._footprint, self._localiser = robot.footprint, localiser
        self.resolution = planning_resolution(robot.footprint)
        self.sensed = SensedGrid(robot.lidar, self.resolution)
        self._map: tuple[Grid, Array] | None = None
        self.fence_frame: str | None = None
        """map or odom, while there is a geofence."""
        self._corners = self._posts = np.empty((0, 2))

    @property
    def has_map(self) -> bool:
        return self._map is not None and self._localiser.is_localised

    @property
    def fence_awaits_pose(self) -> bool:
        return self.fence_frame is not None and self._fence_origin() is None

    def use_map(self, grid: Grid) -> None:
        walls = grid.rescaled(self.resolution)
        side = 2 * round(_EXPLAINED_WITHIN / walls.resolution) + 1
        explained = cv2.dilate(walls.solid.astype(np.uint8), np.ones((side, side), np.uint8)) > 0
        self._map = walls, explained

    def use_fence(self, corners: Array, fixed_frame: str) -> None:
        """No corners lift the fence."""
        self.fence_frame, self._corners = fixed_frame if len(corners) else None, corners
        if len(corners):
            self._posts = resample(np.vstack([corners, corners[:1]]), _FENCE_SPACING)

    def shift_odometry(self, new_from_old: Pose) -> None:
        if self.fence_frame == ODOM_FRAME:
            self.use_fence(new_from_old.to_parent(self._corners), ODOM_FRAME)

    def fence(self) -> Array | None:
        """The fence's corners (n, 2)."""
        origin = self._fence_origin()
        return None if origin is None else origin.to_parent(self._corners)

    def fence_from_robot(self) -> tuple[Array, Array, bool] | None:
        """In base_link: the corners (n, 2), and posts (m, 2) close together along the fence; and
        whether it holds the robot."""
        if (origin := self._fence_origin()) is None:
            return None
        corners, pose = self._corners, origin.inverse().compose(self._localiser.pose)
        return pose.to_child(corners), pose.to_child(self._posts), _holds(corners, pose.position)

    def is_fenced_in(self, point: Array) -> bool:
        fence = self.fence()
        return fence is None or _holds(fence, point)

    def unmapped(self, points: Array) -> Array:
        """Those of the points (n, 2) that the map does not explain."""
        if self._map is None:
            return points
        walls, explained = self._map
        cells = walls.cells_of(points)
        on_map = walls.holds(cells)
        return points[on_map][~explained[tuple(cells[on_map].T)]]

    def terrain(self, ends: Array) -> Terrain:
        """A snapshot for planning between the points (n, 2)."""
        sensed, explored = self.sensed.snapshot(ends, _UNSEEN_MARGIN)
        if self._map is None or not self.has_map:
            return Terrain(self._footprint, sensed, explored, np.empty((0, 2)), self.fence())
        returns = sensed.centres_of(np.argwhere(sensed.solid))
        return Terrain(self._footprint, self._map[0], None, self.unmapped(returns), self.fence())

    def _fence_origin(self) -> Pose | None:
        return None if self.fence_frame is None else self._localiser.from_fixed(self.fence_frame)


def _holds(corners: Array, point: Array) -> bool:
    return cv2.pointPolygonTest(corners.astype(np.float32), point.tolist(), False) > 0
