"""The place where a robot drove, as an occupancy grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.coherence import agreement, doubt_about
from alight.ground.locating import locate
from alight.ground.logs import DriveLog
from alight.ground.occupancy import SIGHT, occupancy
from alight.ground.scan import ScanAdapter
from alight.ground.scan_timing import retimed
from alight.robots.ground import Robot

_LEAST_MATCHED = 0.9


class Mapped(NamedTuple):
    grid: Grid
    is_free: Array
    """The cells that are neither free nor solid were never seen."""
    matched: float
    """As `agreement`."""
    track: Array
    """(n, 4): time, x, y and yaw of base_link in the map."""
    robot: Robot
    """With the lidar where the map has it."""
    placed_by: str
    fault: str
    """Why it does not hold together; empty if it does."""
    doubt: str
    """Why the lidar cannot sit where it was taken to; empty if it can."""


def map_of(log: DriveLog, robots: Sequence[Robot]) -> Mapped:
    """The first map that holds together, or else one that tells why, or else the best. `robots` are
    one robot with its lidar in each place where it may be, the likeliest first."""
    check_sight(log, robots[0])
    tried = []
    for part, placed_by in _sources(log):
        for robot in robots:
            tried.append(mapped := _map_by(part, robot, placed_by, log))
            if not (mapped.fault or mapped.doubt):
                return mapped
        if any(not each.fault for each in tried):
            break
    likeliest = [each for each in tried if each.placed_by == tried[0].placed_by]
    tried = [x for x in tried if not x.fault] or [x for x in tried if x.doubt] or likeliest
    # A less likely mount must do clearly better.
    best = max(each.matched for each in tried)
    return next(each for each in tried if each.matched > best - 0.1)


def check_sight(log: DriveLog, robot: Robot) -> None:
    gaps = (each.clearances for each in map(ScanAdapter(robot).adapt, log.scans))
    if not any(((each > 0) & (each < SIGHT)).any() for each in gaps):
        raise AlightError(
            f"the lidar of {log.name} saw nothing outside the robot, within {SIGHT:g} m. Record "
            "among walls, with ranges in metres, or check the robot file's lidar"
        )


def _sources(log: DriveLog) -> Iterator[tuple[DriveLog, str]]:
    """A localiser may have been lost, and odometry wrong or dead."""
    nothing = np.empty((0, 4))
    if np.diff(log.odometry[:, 1:], axis=0).any():
        if len(log.fixes):
            yield log, "localiser, odometry and scans"
        yield replace(log, fixes=nothing), "odometry and scans"
    yield replace(log, fixes=nothing, odometry=nothing), "scans alone"


def _map_by(part: DriveLog, robot: Robot, placed_by: str, log: DriveLog) -> Mapped:
    views, track, held = locate(retimed(part, robot), robot)
    grid, is_free = occupancy(views, robot, log.name)
    matched, fault = agreement(views, robot.lidar, grid), ""
    doubt, is_mirrored = doubt_about(robot.lidar, track, log)
    if is_mirrored:
        matched, fault = 0.0, "it is mirrored: the scans turn the other way than the robot"
    elif held < min(_LEAST_MATCHED, matched or 1.0):
        fault = f"it has no odometry, and {1 - held:.0%} of its scans show too little to tell where"
        matched, fault = held * bool(matched), f"{fault} they were taken, as in a bare corridor"
    elif matched is None:
        fault = "its scans are too few or too empty to bear each other out"
    elif matched < _LEAST_MATCHED:
        fault = f"only {matched:.0%} of it agrees with the other scans"
    return Mapped(grid, is_free, matched or 0.0, track, robot, placed_by, fault, doubt)
