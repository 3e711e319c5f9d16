"""What a driver showed in a bag: where they were bound at each moment, and what they commanded."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, distances_along
from alight.ground.logged_speeds import commands_at, size_of, velocities_at
from alight.ground.logs import DriveLog, poses_at
from alight.readings import Command, Scan

_LONGEST_LEG, _SHORTEST_LEG, _ARRIVED, _NEAR_GOAL = 6.0, 0.4, 0.3, 0.6
_SPOT, _SHARP_TURN, _PAUSE_SECONDS, _TURNED_BACK = 0.1, 1.2, 3.0, 0.3
_OLDEST_SCAN, _LONGEST_GAP = 0.5, 1.0
_LEAST_SPEED, _FASTEST = 0.01, 5.0


class Moment(NamedTuple):
    """One control period."""

    scan: Scan | None
    """The newest; None if that is stale."""
    route: Array
    """(lookaheads, 2) along the driver's later path, in base_link."""
    goal: Array
    """(2,) in base_link."""
    velocity: Command
    command: Command
    is_shown: bool
    """Whether the driver was at work, and the robot on its way to the goal."""


def legs_of(log: DriveLog, track: Array, rate: float, lookaheads: Array) -> Iterator[list[Moment]]:
    """The drive, goal by goal. `track` (n, 4) is of time, x, y and unwrapped yaw."""
    times = np.arange(track[0, 0], track[-1, 0], 1 / rate)
    poses, velocities = poses_at(track, times), velocities_at(log, track, times)
    commands = commands_at(log, times, velocities)
    # A robot that will not move within a second is stuck, or its motors are off.
    is_moving = (
        np.convolve(size_of(velocities) > _LEAST_SPEED, np.ones(round(rate)))[round(rate) - 1 :] > 0
    )
    is_shown = (size_of(commands) > _LEAST_SPEED) & is_moving & ~_is_unknown(track, times)
    stamps = np.array([scan.stamp for scan in log.scans])
    newest = np.searchsorted(stamps, times, "right") - 1
    is_fresh = (newest >= 0) & (times - stamps[newest] < _OLDEST_SCAN)
    for first, last, goal in _legs(log, track, times, poses):
        path, leg = poses[first : last + 1, :2], []
        along = distances_along(path)
        is_under_way = (along[-1] - along > _ARRIVED) & (along[-1] > _SHORTEST_LEG)
        routes = np.stack([np.interp(along[:, None] + lookaheads, along, x) for x in path.T], -1)
        for index, route, counts in zip(range(first, last), routes, is_under_way, strict=False):
            pose = Pose(*poses[index].tolist())
            scan = log.scans[newest[index]] if is_fresh[index] else None
            velocity, command = (Command(*each[index].tolist()) for each in (velocities, commands))
            aims = pose.to_child(route), pose.to_child(goal)
            leg.append(Moment(scan, *aims, velocity, command, bool(is_shown[index] and counts)))
        yield leg


def _is_unknown(track: Array, times: Array) -> Array:
    """Which times fall into a gap or a leap of the track, or beside one."""
    seconds, metres = np.diff(track[:, 0]), np.diff(distances_along(track[:, 1:3]))
    is_break = (seconds > _LONGEST_GAP) | (metres > _ARRIVED + _FASTEST * seconds)
    breaks = np.cumsum(np.append(0, is_break))
    period = times[1] - times[0] if len(times) > 1 else 0.0
    before, after = (np.interp(times + side * period, track[:, 0], breaks) for side in (-1, 1))
    return np.asarray(after > before)


def _legs(
    log: DriveLog, track: Array, times: Array, poses: Array
) -> Iterator[tuple[int, int, Array]]:
    """The first and the last index of each stretch that has one goal, and that goal (2,)."""
    reached = dict(_goals_reached(log, times, poses))
    breaks = np.flatnonzero(_is_unknown(track, times))
    cuts = np.unique([*reached, *breaks, len(times) - 1])
    first = 0
    while first < len(times) - 1:
        limit = int(cuts[np.searchsorted(cuts, first, "right")])
        if first in reached and not ((breaks > first) & (breaks < reached[first][0])).any():
            last, goal = reached[first]
        else:
            last = first + _leg_end(poses[first : limit + 1], times[1] - times[0])
            goal = poses[last, :2]
        yield first, last, goal
        first = last


def _leg_end(poses: Array, period: float) -> int:
    """Where a driver who began at the first pose was bound for: the place where they paused,
    turned on the spot or began to come back, and otherwise one a few metres on."""
    start = spot = poses[0]
    arrival, farthest, farthest_at = 0, 0.0, 0
    for index, pose in enumerate(poses):
        if math.dist(pose[:2], spot[:2]) > _SPOT:
            spot, arrival = pose, index
        if (away := math.dist(pose[:2], start[:2])) > farthest + _SPOT / 2:
            farthest, farthest_at = away, index
        has_turned = abs(pose[2] - spot[2]) > _SHARP_TURN
        if arrival and (has_turned or (index - arrival) * period > _PAUSE_SECONDS):
            return arrival
        if away < farthest - _TURNED_BACK or away > _LONGEST_LEG:
            return farthest_at
    return len(poses) - 1


def _goals_reached(
    log: DriveLog, times: Array, poses: Array
) -> Iterator[tuple[int, tuple[int, Array]]]:
    """For each of the bag's own goals that the robot came to: the index at which it was given, and
    that of the arrival with the goal (2,) in the frame of the poses."""
    starts = np.searchsorted(times, [*(each[0] for each in log.goals), math.inf]).tolist()
    for (first, end), (_, frame, x, y) in zip(pairwise(starts), log.goals, strict=True):
        own = poses[first:end]
        if "base" in frame and len(own):
            x, y = Pose(*own[0].tolist()).to_parent((x, y))
        is_in_map = len(log.fixes) and not re.search("base|odom", frame)
        own_in_frame = poses_at(log.fixes, times[first:end]) if is_in_map else own
        gaps = np.hypot(*(own_in_frame[:, :2] - (x, y)).T)
        if gaps.min(initial=math.inf) < _NEAR_GOAL and (last := int(gaps.argmin())):
            from_robot = Pose(*own_in_frame[last].tolist()).to_child((x, y))
            yield first, (first + last, Pose(*own[last].tolist()).to_parent(from_robot))
