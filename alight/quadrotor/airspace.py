"""What a drone must keep clear of, and how far it is from each such thing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from alight.core.geofence import check_geofence
from alight.errors import AlightError
from alight.geometry import Array
from alight.worlds.room import Room
from alight.worlds.world import Box, Cylinder, Obstacle, sides_of

PRISM_COLUMNS = ("x", "y", "cos", "sin", "half_length", "half_width", "radius", "bottom", "top")
"""Any obstacle as an upright rectangle, grown by a radius."""
WALLS = 4
"""The first prisms of an airspace are the room's walls."""
_USUAL_RADIUS = 0.05
_WALL_THICKNESS, _ENDLESS = 50.0, 1e3
_MOST_CORNERS, _LEAST_AREA, _LOWEST_CEILING, _LEAST_ROOM = 200, 0.5, 0.7, 0.25
_EDGE = 0.15  # Within this of a top's edge, a landing drone may tip off it.
_SHELLS = np.geomspace(0.15, 8, 10)
_BRIM = 0.2  # So far above and below itself, an obstacle still stands in the way.
_EAVES = 0.1  # So far beside itself, it is still a floor or a ceiling.


class Surroundings(NamedTuple):
    """Of n points, towards m prisms."""

    away_x: Array
    """(n, m), with `away_y` the level unit vector that leads away from the prism."""
    away_y: Array
    distances: Array
    """(n, m) level distance to its side: negative inside, and huge if it is above or below."""
    below: Array
    """(n,) distance to the floor, or to an obstacle's top."""
    above: Array

    @property
    def nearest(self) -> Array:
        return np.minimum(self.distances.min(axis=1), np.minimum(self.below, self.above))


def oversize(radius: float) -> float:
    """Metres to add, for a drone of that radius, to a distance from the centre of a small one."""
    return max(radius - _USUAL_RADIUS, 0.0)


def prisms_of(obstacles: Iterable[Obstacle]) -> Array:
    """(n, PRISM_COLUMNS)."""
    rows = [
        (x.x, x.y, 1, 0, 0, 0, x.radius, x.bottom, x.top)
        if isinstance(x, Cylinder)
        else (x.x, x.y, math.cos(x.yaw), math.sin(x.yaw), x.length / 2, x.width / 2, 0, *x[-2:])
        for x in obstacles
    ]
    return np.array(rows, float).reshape(-1, len(PRISM_COLUMNS))


def walls_of(room: Room, thickness: float = _WALL_THICKNESS, top: float = _ENDLESS) -> list[Box]:
    left, near, right, far = room.bounds
    x, y, half = (left + right) / 2, (near + far) / 2, thickness / 2
    length, width = right - left + 2 * thickness, far - near + 2 * thickness
    return [
        *(Box(side, y, 0, thickness, width, -top, top) for side in (left - half, right + half)),
        *(Box(x, side, 0, length, thickness, -top, top) for side in (near - half, far + half)),
    ]


def level_gaps(prisms: Array, points: Array) -> tuple[Array, Array, Array]:
    """The first three parts of Surroundings, at any height, of points (..., 3) towards prisms
    (..., m, PRISM_COLUMNS)."""
    x, y, cos, sin, half_length, half_width, radius = (prisms[..., x] for x in range(7))
    dx, dy = points[..., :1] - x, points[..., 1:2] - y
    along, across = cos * dx + sin * dy, cos * dy - sin * dx
    beyond_end, beyond_side = np.abs(along) - half_length, np.abs(across) - half_width
    # From inside, the way out is through the nearest face.
    inside = np.minimum(np.maximum(beyond_end, beyond_side), 0)
    ends_first = beyond_end > beyond_side
    along = np.copysign(np.maximum(beyond_end, 1e-9 * ends_first), along)
    across = np.copysign(np.maximum(beyond_side, 1e-9 * ~ends_first), across)
    outside = np.sqrt(along * along + across * across)
    along, across = along / outside, across / outside
    return cos * along - sin * across, sin * along + cos * across, outside + inside - radius


@dataclass(frozen=True)
class Airspace:
    prisms: Array
    ceiling: float
    fence: Array | None = None
    """The corners (n, 2) of a geofence, whose sides are the prisms after the walls."""

    @classmethod
    def of(cls, room: Room) -> "Airspace":
        return cls(prisms_of([*walls_of(room), *room.obstacles]), room.height)

    @property
    def fence_end(self) -> int:
        """The first prism after the geofence's sides."""
        return WALLS + (0 if self.fence is None else len(self.fence))

    def including(self, obstacles: Sequence[Obstacle]) -> "Airspace":
        if not obstacles:
            return self
        return replace(self, prisms=np.vstack([self.prisms, prisms_of(obstacles)]))

    def fenced(self, corners: Array, ceiling: float) -> "Airspace":
        check_geofence(corners)
        x, y = corners.T
        area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
        if len(corners) > _MOST_CORNERS or area < _LEAST_AREA:
            raise AlightError(
                f"a swarm's geofence needs 3 to {_MOST_CORNERS} corners around {_LEAST_AREA} m^2 "
                "or more"
            )
        if not ceiling >= _LOWEST_CEILING:
            raise AlightError(f"its ceiling must be {_LOWEST_CEILING} m or more, or 0 for none")
        prisms = np.insert(
            self.prisms, WALLS, prisms_of(sides_of(corners, 0, -_ENDLESS, _ENDLESS)), axis=0
        )
        fenced = Airspace(prisms, min(self.ceiling, ceiling), corners)
        middle = np.array([[*corners.mean(axis=0), fenced.ceiling / 2]])
        if fenced._room_at(fenced.nearest_free(middle, _LEAST_ROOM))[0] < _LEAST_ROOM / 2:
            raise AlightError("it leaves no room to fly: check that it lies inside the room")
        return fenced

    def holds(self, points: Array) -> Array:
        """(n,) bool: inside the geofence, and below its ceiling."""
        return np.asarray(self.is_fenced_in(points) & (points[:, 2] <= self.ceiling))

    def is_fenced_in(self, points: Array) -> Array:
        """(n,) bool: a ray from each point along x crosses the fence an odd number of times."""
        if self.fence is None:
            return np.ones(len(points), bool)
        (ax, ay), (bx, by) = self.fence.T, np.roll(self.fence, 1, axis=0).T
        x, y = points[:, :1], points[:, 1:2]
        is_ahead = ((bx - ax) * (y - ay) > (x - ax) * (by - ay)) == (by > ay)
        return np.asarray((((ay > y) != (by > y)) & is_ahead).sum(axis=1) % 2 == 1)

    def around(self, points: Array) -> Surroundings:
        """`points` (n, 3)."""
        away_x, away_y, distances = level_gaps(self.prisms, points)
        fence = slice(WALLS, self.fence_end)
        for point in np.flatnonzero(~self.is_fenced_in(points)).tolist():
            # All that is beyond the fence is solid, and the way out of that leads back in.
            nearest = point, WALLS + distances[point, fence].argmin()
            for part in (away_x, away_y, distances):
                part[nearest] *= -1
            depth, distances[point, fence] = distances[nearest], _ENDLESS
            distances[nearest] = depth
        z, (bottom, top) = points[:, 2:], self.prisms.T[-2:]
        below, above = z[:, 0], self.ceiling - z[:, 0]
        if bottom.max() > 0 or top.min() < self.ceiling:
            is_over = distances < _EAVES
            is_floor, is_ceiling = is_over & (z >= top), is_over & (z <= bottom) & (bottom > 0)
            below = np.minimum(below, np.where(is_floor, z - top, _ENDLESS).min(axis=1))
            above = np.minimum(above, np.where(is_ceiling, bottom - z, _ENDLESS).min(axis=1))
            is_beside = (z > bottom - _BRIM) & (z < top + _BRIM) & ~is_floor & ~is_ceiling
            distances = np.where(is_beside, distances, _ENDLESS)
        return Surroundings(away_x, away_y, distances, below, above)

    def distances(self, points: Array) -> Array:
        """(n,) in a straight line from points (n, 3) to the nearest prism, floor or ceiling."""
        aside, z = np.maximum(level_gaps(self.prisms, points)[2], 0), points[:, 2:]
        aloft = np.maximum(np.maximum(z - self.prisms[:, 8], self.prisms[:, 7] - z), 0)
        return np.minimum(np.hypot(aside, aloft), np.minimum(z, self.ceiling - z)).min(axis=1)

    def nearest_free(self, points: Array, margin: float) -> Array:
        """Points (n, 3), pushed out to `margin` from everything, as far as there is room."""
        wanted, points, rows = points, points.astype(float), np.arange(len(points))
        for _ in range(6):
            near = self.around(points)
            if near.nearest.min() >= margin - 1e-6:
                break
            nearest = rows, near.distances.argmin(axis=1)
            push = np.maximum(margin - near.distances[nearest], 0)
            points[:, 0] += push * near.away_x[nearest]
            points[:, 1] += push * near.away_y[nearest]
            points[:, 2] += np.maximum(margin - near.below, 0) - np.maximum(margin - near.above, 0)
        else:
            # Pushes go back and forth in a gap, as between a cupboard and its wall.
            for point in np.flatnonzero(self._room_at(points) < margin / 2):
                points[point] = self._search(wanted[point], margin)
        return points

    def off_edges(self, points: Array) -> Array:
        """Level vectors (n, 2) outwards, from where points (n, 3) are over an obstacle's edge."""
        away_x, away_y, distances = level_gaps(self.prisms, points)
        is_over = (np.abs(distances) < _EDGE) & (self.prisms[:, 8] < points[:, 2:])
        return np.column_stack([(away_x * is_over).sum(axis=1), (away_y * is_over).sum(axis=1)])

    def _room_at(self, points: Array) -> Array:
        """As `around(points).nearest`, and negative beyond the walls however far."""
        x, y, _, _, half_x, half_y = self.prisms[:WALLS, :6].T
        low, high = (x[0] + half_x[0], y[2] + half_y[2]), (x[1] - half_x[1], y[3] - half_y[3])
        inside = np.minimum(points[:, :2] - low, high - points[:, :2]).min(axis=1)
        return np.asarray(np.minimum(self.around(points).nearest, inside))

    def _search(self, point: Array, margin: float) -> Array:
        """On ever wider shells around the point: the first place with room, or the roomiest."""
        directions = np.random.default_rng(0).normal(size=(64, 3)) * (1, 1, 0.5)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        places = point + (_SHELLS[:, None, None] * directions).reshape(-1, 3)
        places[:, 2] = np.clip(places[:, 2], margin, max(self.ceiling - margin, margin))
        return np.asarray(places[np.minimum(self._room_at(places), margin - 1e-6).argmax()])
