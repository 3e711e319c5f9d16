"""Everything that the robot knows of the floor: a map, its own scans, and a geofence."""

from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from alight.core.grid import Grid
from alight.geometry import Array, Pose, resample
from alight.ground.localisation import Localiser
from alight.ground.routes.field import planning_resolution
from alight.ground.routes.goal import Cause
from alight.ground.routes.planner import Terrain
from alight.ground.routes.sensed import SensedGrid
from alight.ground.routes.taught import Taught
from alight.readings import ODOM_FRAME
from alight.robots.ground import Robot

_EXPLAINED_WITHIN = 0.2  # A return this near a mapped wall is that wall, seen from a noisy pose.
_UNSEEN_MARGIN = 1.5
_FENCE_SPACING = 0.04


class _Map(NamedTuple):
    walls: Grid
    occupied: Grid | None
    explained: Array
    """The cells in which a return is no news."""
    is_growing: bool


class Costmap:
    """Gives points in the localiser's frame. A map only counts once the robot is localised."""

    def __init__(self, robot: Robot, localiser: Localiser) -> None:
        self.footprint, self._localiser, self.taught = robot.footprint, localiser, Taught()
        self.resolution = planning_resolution(robot.footprint)
        self.sensed = SensedGrid(robot.lidar, self.resolution)
        self._map: _Map | None = None
        self.fence_frame: str | None = None
        """map or odom, while there is a geofence."""
        self._corners = self._posts = np.empty((0, 2))

    @property
    def has_map(self) -> bool:
        return self._map is not None and self._localiser.is_localised

    @property
    def fence_awaits_pose(self) -> bool:
        return self.fence_frame is not None and self._fence_origin() is None

    def use_map(self, walls: Grid, occupied: Grid | None = None) -> None:
        """With `occupied`, a route may lead over those of the `walls` that are only unknown."""
        walls, before = walls.rescaled(self.resolution), self._map
        occupied = occupied and occupied.rescaled(self.resolution, beyond=False)
        side = 2 * round(_EXPLAINED_WITHIN / walls.resolution) + 1
        solid = (occupied or walls).solid.astype(np.uint8)
        explained = cv2.dilate(solid, np.ones((side, side), np.uint8)) > 0
        is_growing = before is not None and (
            before.is_growing or not np.array_equal(before.walls.solid, walls.solid)
        )
        self._map = _Map(walls, occupied, explained, is_growing)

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
        walls, occupied, explained, _ = self._map
        cells = walls.cells_of(points)
        on_map = walls.holds(cells)
        is_news = ~on_map & (occupied is not None)  # Routes may leave a map from a topic.
        is_news[on_map] = ~explained[tuple(cells[on_map].T)]
        return points[is_news]

    def is_mapped_free(self, metres: float) -> bool:
        """Whether a map has only free floor within that distance of the robot."""
        if self._map is None or not self.has_map:
            return False
        position, walls = self._localiser.pose.position, self._map.walls
        near = walls.around(position[None], metres)
        offsets = near.centres_of(np.argwhere(near.solid)) - position
        is_on_map = walls.holds(walls.cells_of(position))
        return bool(is_on_map and (np.hypot(*offsets.T) > metres).all())

    def hindrance(self, place: Array) -> tuple[Cause, str] | None:
        """What is wrong with that place itself, if anything."""
        if not self.is_fenced_in(place):
            return "geofence", "it lies outside the geofence"
        if self._map is None or not self.has_map:
            return None
        grid = self._map.occupied or self._map.walls
        if not grid.holds(cell := grid.cells_of(place)):
            return "outside_map", "it lies outside the map, and no way leads there"
        return ("occupied", "the map has an obstacle there") if grid.solid[tuple(cell)] else None

    def terrain(self, ends: Array) -> Terrain:
        """A snapshot for planning between the points (n, 2)."""
        sensed, explored = self.sensed.snapshot(ends, _UNSEEN_MARGIN)
        terrain = partial(Terrain, self.footprint, taught=self.taught)
        if self._map is None or not self.has_map:
            return terrain(sensed, explored, np.empty((0, 2)), self.fence())
        walls, occupied, _, is_growing = self._map
        unmapped = self.unmapped(sensed.centres_of(np.argwhere(sensed.solid)))
        return terrain(walls, None, unmapped, self.fence(), occupied, is_growing)

    def _fence_origin(self) -> Pose | None:
        return None if self.fence_frame is None else self._localiser.from_fixed(self.fence_frame)


def _holds(corners: Array, point: Array) -> bool:
    return cv2.pointPolygonTest(corners.astype(np.float32), point.tolist(), False) > 0
