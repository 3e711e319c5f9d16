"""What a ground robot has lately done and seen. A mark or a takeover comes after its cause."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, seen_along_arc
from alight.ground.scan import Beams, sector_of
from alight.readings import Command

SECTORS = 120
_SECONDS = 3.0
_TRAIL_SPACING, _TRAIL_POINTS = 0.1, 5000
_FORESIGHT = np.linspace(0.1, 0.8, 8)  # Seconds that a person is taken to look ahead.
_REACTION = 0.15, 0.65  # Seconds.


class Snapshot(NamedTuple):
    time: float
    pose: Pose
    """In the localiser's frame."""
    velocity: Command
    command: Command
    proposed: Command
    is_by_hand: bool
    beams: Beams
    scanned_from: Pose
    """Where base_link was at that scan, as seen from where it is now."""
    hidden: Array
    """Returns (n, 2) in base_link that have slipped out of the lidar's view."""

    @property
    def coming(self) -> Command:
        """What the policy is about to do lies between what the robot does and what it is told."""
        return Command(*((np.add(self.velocity[:2], self.proposed[:2])) / 2).tolist())

    def returns(self, within: float) -> Array:
        """(n, 2) in base_link, at most about that far from the footprint."""
        return np.vstack([self.scanned_from.to_parent(self.beams.obstacles(within)), self.hidden])


def foreseen(lately: Sequence[Snapshot], within: float) -> Array:
    """Where the returns would have passed (n, 2), in base_link, as a person who takes over at the
    last of those moments has foreseen it: a reaction time before, by the command then in force."""
    passed = [np.empty((0, 2))]
    for before, at in pairwise(lately):
        if _REACTION[0] < lately[-1].time - at.time < _REACTION[1]:
            speed, turn = at._replace(proposed=before.proposed).coming[:2]
            returns = at.returns(abs(speed) * _FORESIGHT[-1] + within)
            arc = seen_along_arc(returns, speed, turn, _FORESIGHT)
            passed.append(np.stack(arc, axis=-1).reshape(-1, 2))
    return np.vstack(passed)


def ranges_by_sector(points: Array) -> Array:
    """(SECTORS,): the least metres from base_link to the points (n, 2); +inf where none lies."""
    ranges = np.full(SECTORS, np.inf)
    sectors = sector_of(np.arctan2(points[:, 1], points[:, 0]), SECTORS)
    np.minimum.at(ranges, sectors, np.hypot(*points.T))
    return ranges


def smoothed(points: Array) -> Array:
    """Each of a scan's points (n, 2), averaged with those beside it on the same surface. The
    nearest of many noisy returns would be too near."""
    if len(points) < 5:
        return points
    windows = np.lib.stride_tricks.sliding_window_view(points, 5, axis=0)
    is_one_surface = np.ptp(windows, axis=2).max(axis=1) < 0.08
    averaged = points.copy()
    averaged[2:-2][is_one_surface] = windows[is_one_surface].mean(axis=2)
    return np.asarray(averaged[2:-2])


class History:
    def __init__(self) -> None:
        self._snapshots: deque[Snapshot] = deque()
        self._trail: deque[tuple[float, float, float]] = deque(maxlen=_TRAIL_POINTS)

    def add(self, snapshot: Snapshot) -> None:
        self._snapshots.append(snapshot)
        while self._snapshots[0].time < snapshot.time - _SECONDS:
            self._snapshots.popleft()
        x, y, _ = snapshot.pose
        if not self._trail or math.dist((x, y), self._trail[-1][:2]) > _TRAIL_SPACING:
            self._trail.append((x, y, snapshot.time))

    def between(self, first: float, last: float) -> list[Snapshot]:
        """Oldest first."""
        return [each for each in self._snapshots if first <= each.time <= last]

    def distances_to_trail(self, points: Array, since: float = -math.inf) -> Array:
        """(n,): metres from the points (n, 2) to the nearest place where base_link has been."""
        trail = np.reshape(self._trail, (-1, 3))
        trail = trail[trail[:, 2] >= since, :2]
        distances = np.abs((points @ (1, 1j))[:, None] - trail @ (1, 1j))
        return np.asarray(distances.min(axis=1, initial=np.inf))
