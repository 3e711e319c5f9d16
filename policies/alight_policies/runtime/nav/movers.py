"""Things that move, found where the lidar has just seen free floor."""

from collections import deque

import cv2
import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.robots.ground import Robot
from alight_policies.runtime.nav.gearing import Gearing
from alight_policies.runtime.nav.trust.bearings import bearings_of, filtered

_WATCHED_METRES = 7.0
_EARLIER = 0.28  # Seconds back to the scan that tells what was free.
_INTRUSION = 0.1  # Metres.
_APART, _SMALLEST, _FEWEST = 0.25, 0.05, 3
_SLOWEST, _FASTEST = 0.3, 3.0
_SIGHTINGS, _SHORTEST_TRACK = 5, 0.15
_STRAYING = 0.08  # Metres off a steady course.

Track = list[tuple[float, complex, float]]
"""Stamps, places in the corrected odom frame as x + iy, and radii."""


class MoverTracker:
    def __init__(self, robot: Robot) -> None:
        self.use_model(robot)
        self._anchor = Pose(), Pose()
        """The last scan's pose by odometry, and as the model's wheels have it."""
        self._earlier: deque[tuple[float, Pose, Array]] = deque()
        self._tracks: list[Track] = []
        self._movers: list[tuple[float, complex, complex, float]] = []

    def use_model(self, robot: Robot) -> None:
        lidar, self._gearing = robot.lidar, Gearing.of(robot)
        self._mount, self._farthest = np.array([lidar.x, lidar.y]), lidar.range_max
        self._intrusion = _INTRUSION + 3 * lidar.noise

    def forget(self) -> None:
        self._earlier.clear()
        self._tracks, self._movers = [], []

    def at(self, stamp: float, pose: Pose) -> Array:
        """(n, 5) in base_link at that `pose` of odometry: x, y, their rates, and a radius."""
        movers = np.empty((len(self._movers), 5))
        pose = self._corrected(pose) if self._movers else pose
        for row, (seen_at, place, velocity, radius) in zip(movers, self._movers, strict=True):
            place = place + velocity * (stamp - seen_at) - complex(*pose[:2])
            place, velocity = np.array([place, velocity]) * np.exp(-1j * pose.yaw)
            row[:] = place.real, place.imag, velocity.real, velocity.imag, radius
        return movers

    def add(self, stamp: float, pose: Pose, beams: Beams, profile: Array, unseen: Array) -> None:
        """A scan at that `pose` of odometry, with its ranges and its blind spots by bearing."""
        self._anchor = _, pose = pose, self._corrected(pose)
        # Silence of a degree or two is a dropout. The nearest of five degrees allows for a turn.
        free = filtered(np.where(unseen, 0.0, profile), cv2.MORPH_ERODE, 5)
        self._earlier.append((stamp, pose, np.minimum(free, 0.9 * self._farthest)))
        while len(self._earlier) > 1 and self._earlier[1][0] <= stamp - _EARLIER:
            self._earlier.popleft()
        _, then, free = self._earlier[0]
        points = beams.points[beams.ranges < _WATCHED_METRES]
        offsets = then.inverse().compose(pose).to_parent(points) - self._mount
        intruders = points[np.hypot(*offsets.T) < free[bearings_of(offsets)] - self._intrusion]
        self._tracks = [self._extended(stamp, *each) for each in _blobs(pose.to_parent(intruders))]
        self._movers = [mover for track in self._tracks if (mover := _mover_of(track))]

    def _corrected(self, pose: Pose) -> Pose:
        """By wheels of the wrong size, walls would seem to move."""
        counted, true = self._anchor
        return true.compose(Pose(*self._gearing.true_move(*counted.inverse().compose(pose))))

    def _extended(self, stamp: float, place: complex, radius: float) -> Track:
        track = min(self._tracks, key=lambda each: abs(each[-1][1] - place), default=[])
        if track and abs(track[-1][1] - place) > _FASTEST * (stamp - track[-1][0]) + _STRAYING:
            track = []
        return [*track[1 - _SIGHTINGS :], (stamp, place, radius)]


def _blobs(points: Array) -> list[tuple[complex, float]]:
    """The middle and the radius of each group of points (n, 2), which are in the scan's order."""
    if len(points) < _FEWEST:
        return []
    places = points @ (1, 1j)
    groups = np.split(places, np.flatnonzero(np.abs(np.diff(places)) > _APART) + 1)
    blobs = [(complex(x.mean()), float(abs(x[-1] - x[0])) / 2) for x in groups if len(x) >= _FEWEST]
    return [(place, radius) for place, radius in blobs if 2 * radius >= _SMALLEST]


def _mover_of(track: Track) -> tuple[float, complex, complex, float] | None:
    """Its last stamp, place, velocity and radius, if it keeps a steady course."""
    for first in range(len(track) - 2):
        (began, origin, _), (stamp, place, radius) = track[first], track[-1]
        if stamp - began < _SHORTEST_TRACK:
            break
        velocity = (place - origin) / (stamp - began)
        strays = max(abs(origin + velocity * (t - began) - x) for t, x, _ in track[first:])
        if strays < _STRAYING:
            return (stamp, place, velocity, radius) if abs(velocity) > _SLOWEST else None
    return None
