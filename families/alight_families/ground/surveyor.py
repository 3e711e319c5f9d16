"""The place where a ground robot drives, mapped from its recording as that grows."""

import math
from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from alight.core import messages
from alight.core.grid import Grid
from alight.errors import AlightError
from alight.geometry import Array, Pose, wrap_angle
from alight.ground.coherence import agreement
from alight.ground.occupancy import occupancy
from alight.ground.scan import ScanAdapter
from alight.ground.views import Matcher, View
from alight.recording.reader import RecordedStep
from alight.robots.ground import Robot
from alight.util.progress import without_bars
from alight.worlds.world import World

_METRES, _RADIANS = 0.5, 0.6  # Between two scans that are kept.
_LEAST_VIEWS, _MOST_VIEWS = 20, 160
_FASTEST_TURN = 1.0  # In rad/s. A scan's pose is that of the last `odom`, and errs in a turn.
_LEAP = 3.0  # Metres between two `odom`s, after which odometry has begun anew.
_LEAST_AGREEMENT = 0.7  # Training needs a place of the right kind, and no exact one.


class GroundSurveyor:
    """It keeps the scans of the last 80 m or so. A map takes about a second, so a new one is drawn
    only once as many scans have come as the last one had, or the lidar's mount has changed."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._part = robot, -1
        self._kept: deque[tuple[Pose, RecordedStep]] = deque(maxlen=_MOST_VIEWS)
        self._odometry: RecordedStep | None = None
        self._due = _LEAST_VIEWS
        """After so many more scans."""
        self._world: World | None = None

    def use_robot(self, robot: Robot) -> None:
        old, new = self._robot.lidar, robot.lidar
        if math.dist((old.x, old.y, old.yaw), (new.x, new.y, new.yaw)) > 0.05:
            self._due = 0
        self._robot = robot

    def add(self, step: RecordedStep) -> None:
        if step.part != self._part:
            self._part, self._odometry = step.part, None
            self._kept.clear()
        if "odom" in step.entries:
            self._odometry = step
        if "scan" not in step.entries or self._odometry is None:
            return
        odometry = messages.odometry_of(self._odometry.message("odom"))
        pose, is_steady = odometry.pose, abs(odometry.velocity.turn) < _FASTEST_TURN
        if not math.isfinite(sum(pose)):
            return
        if self._kept:
            last = self._kept[-1][0]
            metres, radians = math.dist(last[:2], pose[:2]), abs(wrap_angle(pose.yaw - last.yaw))
            if max(metres / _METRES, radians / _RADIANS) < (1 if is_steady else 2):
                return
            if metres > _LEAP:
                self._kept.clear()
        self._kept.append((pose, replace(step, status={}, entries={"scan": step.entries["scan"]})))
        self._due -= 1

    def world(self) -> World | None:
        """The same object until it has a new map. What was never seen is solid."""
        if self._due <= 0 and len(self._kept) >= _LEAST_VIEWS:
            self._due = len(self._kept)
            with without_bars():
                self._world = self._mapped() or self._world
        return self._world

    def _mapped(self) -> World | None:
        views = self._views()
        try:
            grid, is_free = occupancy(views, self._robot, "the recording")
        except AlightError:
            return None
        if (agreement(views, self._robot.lidar, grid) or 0.0) < _LEAST_AGREEMENT:
            return None
        low, high = grid.corners()[[0, 2]].tolist()
        return World("the surveyed place", (*low, *high), map=_closed(grid, is_free))

    def _views(self) -> list[View]:
        adapter, matcher = ScanAdapter(self._robot), Matcher(has_odometry=True)
        pose = before = self._kept[0][0]
        for guide, step in self._kept:
            scan = messages.scan_of(step.message("scan"))
            guess, before = pose.compose(before.inverse().compose(guide)), guide
            pose = matcher.place(scan, adapter.adapt(scan), guess, pose)
        return matcher.views


def _closed(grid: Grid, is_free: Array) -> Grid:
    """Single beams leave a fringe of cells that are seen and unseen by turns. It would be
    thousands of walls to a simulator, so gaps between beams are filled, and lone beams dropped."""
    small, large = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
    seen = cv2.morphologyEx(is_free.astype(np.uint8), cv2.MORPH_CLOSE, small)
    seen = cv2.morphologyEx(seen & ~grid.solid, cv2.MORPH_OPEN, large)
    return replace(grid, solid=seen == 0)
