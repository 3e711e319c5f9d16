"""A route, and the robot's progress along it."""

import numpy as np

from alight.geometry import Array, distances_along

OFF_ROUTE = 0.4
SEARCH_POINTS = 12
"""How many points ahead progress may jump in one step: a route that loops is not cut short."""


class Route:
    """A polyline (n, 2) that ends at the goal, with points about a grid cell apart."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self._along = distances_along(points)
        self._reached = 0

    @property
    def remaining(self) -> float:
        return float(self._along[-1] - self._along[self._reached])

    def keep_to(self, position: Array) -> None:
        """As `follow`. A robot that is off the route joins it anew, in a stretch that comes
        about as near as any: of several, the one that skips or repeats the least."""
        if self.follow(position) > OFF_ROUTE:
            distances = np.hypot(*(self.points - position).T)
            near = np.flatnonzero(distances <= distances.min() + 0.2)
            firsts = near[np.diff(near, prepend=-2) > 1]
            chosen = near[np.abs(near - self._reached).argmin()]
            self._reached = int(firsts[firsts <= chosen][-1])
            self.follow(position)

    def follow(self, position: Array) -> float:
        """Advances to the nearest point ahead, and returns how far the robot is from it."""
        window = self.points[self._reached : self._reached + SEARCH_POINTS + 1]
        distances = np.hypot(*(window - position).T)
        self._reached += (nearest := int(distances.argmin()))
        return float(distances[nearest])

    def ahead(self, distances: Array) -> Array:
        """The points (k, 2) that far beyond the progress so far; the goal, past the end."""
        wanted = self._along[self._reached] + distances
        return np.array([np.interp(wanted, self._along, axis) for axis in self.points.T]).T
