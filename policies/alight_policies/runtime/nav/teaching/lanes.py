"""Where the operator prefers to drive. Points are in the localiser's frame."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np

from alight.geometry import Array, Pose, distances_along, resample
from alight_policies.runtime.lessons import Lane, Lessons
from alight_policies.runtime.nav.teaching.history import Snapshot

_SHORTEST, _LONGEST, _STRAIGHT = 0.3, 1.5, 0.08  # Metres.
_REPLACED_WITHIN, _SAME_WAY = 1.2, 0.8  # Metres to the side; and a cosine.
_WALL_WITHIN, _WALL_REACH, _SHORTEST_WALL = 1.2, 4.5, 1.5  # Metres.
_WALL_THICKNESS, _WIDEST_DOOR = 0.05, 1.2
_FARTHER, _SPARE = 0.12, 0.15  # Metres.
_LEAD_IN = 0.8  # Metres before the wall, in which a policy comes round to the lane.
_SLANTS = np.radians(np.arange(-20, 20.5, 1.0))


def stretches_of(track: Array) -> list[Array]:
    """The straight stretches (2, 2) of a track (n, 2)."""
    if len(track) < 2:
        return []
    corners = cv2.approxPolyDP((track - track[0]).astype(np.float32), _STRAIGHT, False)
    ends = pairwise(corners.reshape(-1, 2) + track[0])
    return [np.array(each) for each in ends if math.dist(*each) >= _SHORTEST]


def along_wall(at: Snapshot, earlier: Sequence[Snapshot], room: float) -> Array | None:
    """If the robot drives beside a wall, the stretch (2, 2) at that distance from it, for as far
    as the wall is seen to go. Who puts the robot there means the whole wall, and not one spot.
    Many lidars do not see behind, so the `earlier` scans tell where it began. The first
    of them is of the takeover. The robot needs `room` metres from base_link."""
    returns = at.returns(_WALL_REACH)
    lines = (_line_beside(returns[side * returns[:, 1] > 0]) for side in (-1, 1))
    seen = [returns, *(at.pose.to_child(x.pose.to_parent(x.returns(_WALL_REACH))) for x in earlier)]
    for line in sorted(filter(None, lines), key=lambda each: abs(each.y)):
        along, across = line.to_child(np.vstack(seen)).T
        is_on = np.abs(across) < 3 * _WALL_THICKNESS
        if ends := _ends_of_wall(np.sort(along[is_on])):
            # The pose's heading is noisy, and several scans average that out.
            line = line._replace(yaw=line.yaw + np.polyfit(along[is_on], across[is_on], 1)[0])
            # A policy shies from a wall, so the lane goes a little farther than the robot was put.
            has_neared = abs(line.to_child(at.pose.to_child(earlier[0].pose[:2]))[1]) > abs(line.y)
            farther = np.clip(abs(line.y) - room - _SPARE, 0.0, _FARTHER) * has_neared
            lane = line._replace(y=math.copysign(farther, line.y))
            return at.pose.to_parent(lane.to_parent(np.outer(ends, (1, 0))))
    return None


def with_stretches(lessons: Lessons, stretches: Sequence[Array]) -> Lessons:
    """Each replaces the older lanes that run the same way beside it."""
    lanes = list(lessons.lanes)
    for stretch in stretches:
        old = np.reshape([(each.start, each.end) for each in lanes], (-1, 2, 2))
        lanes = [
            x for x, is_old in zip(lanes, _are_beside(old, stretch), strict=True) if not is_old
        ]
        lanes += _pieces(stretch)
    return lessons.with_lanes(*lanes)


def after(track: Array, metres: float) -> Array:
    """The track (n, 2) without its beginning."""
    return np.asarray(track[distances_along(track) >= metres])


def _line_beside(returns: Array) -> Pose | None:
    """Through the returns (n, 2) abreast of base_link and most others: its x runs along them."""
    x, y = returns.T
    if not (is_abreast := (np.abs(x) < 0.15) & (np.abs(y) < _WALL_WITHIN)).any():
        return None
    offsets = y - np.tan(_SLANTS)[:, None] * x
    is_on = np.abs(offsets - np.median(offsets[:, is_abreast], axis=1)[:, None]) < _WALL_THICKNESS
    x, y = returns[is_on[is_on.sum(axis=1).argmax()]].T
    if len(x) < 5 or np.ptp(x) < _SHORTEST:
        return None
    slope, offset = np.polyfit(x, y, 1).tolist()
    return Pose(0.0, offset, math.atan(slope))


def _ends_of_wall(places: Array) -> tuple[float, float] | None:
    """From the sorted metres ahead of its returns. Some posts in a row are no wall."""
    for run in np.split(places, np.flatnonzero(np.diff(places) > _WIDEST_DOOR) + 1):
        is_solid = np.minimum(np.diff(run), 0.2).sum() >= _SHORTEST_WALL
        if is_solid and run[0] < 0 < run[-1]:
            return float(run[0]) - _LEAD_IN, float(run[-1])
    return None


def _are_beside(lanes: Array, stretch: Array) -> Array:
    """(n,), of lanes (n, 2, 2)."""
    ends, (start, end) = lanes @ (1, 1j), stretch @ (1, 1j)
    seen = (ends - start) * abs(end - start) / (end - start)
    middles, ways = seen.mean(axis=1), seen[:, 1] - seen[:, 0]
    is_abreast = (middles.real > 0) & (middles.real < abs(end - start))
    is_near = np.abs(middles.imag) < _REPLACED_WITHIN
    is_taught = np.abs(ways) < 1.1 * _LONGEST  # The user has drawn any longer one.
    return np.asarray(is_abreast & is_near & is_taught & (ways.real > _SAME_WAY * np.abs(ways)))


def _pieces(stretch: Array) -> Iterator[Lane]:
    """Short ones, so that a later lesson can replace a part."""
    for start, end in pairwise(np.round(resample(stretch, _LONGEST), 2).tolist()):
        yield Lane(start=start, end=end)
