"""Identification during practice, over the last while in which the robot moved."""

import math
from dataclasses import replace

from alight.core.fits import RobotFit
from alight.ground.recent_drive import RecentDrive
from alight.recording.reader import RecordedStep
from alight.robots.ground import Robot
from alight_sim.fitting import Fit
from alight_sim.ground.identification.comparison import Comparison
from alight_sim.ground.identification.disagreements import vetted
from alight_sim.ground.identification.findings import beyond_ranges, findings_of
from alight_sim.ground.identification.lidar import lidar_values
from alight_sim.ground.identification.moves import Matcher
from alight_sim.ground.identification.search import Search
from alight_sim.ground.identification.unknowns import (
    PLACE,
    TOP_SPEEDS,
    as_filed,
    changes_of,
    stated_values,
)

_WINDOW_SECONDS, _FEWEST_SECONDS = 60.0, 6.0
_SCANS_FOR_NOISE = 100


class GroundIdentifier:
    """Each fit begins from the last. What an earlier window told is kept while the present one is
    silent on it: a pilot that knows a limit may never reach it again."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._stated = robot, stated_values(robot)
        self._drive, self._matcher = RecentDrive(_WINDOW_SECONDS), Matcher(robot)
        self._known = Fit(self._stated, {}, math.inf)
        self._count = 0

    def add(self, step: RecordedStep) -> None:
        self._drive.add(step)

    def fit(self) -> RobotFit | None:
        log = self._drive.log()
        if (
            len(log.commands) < 2
            or len(log.odometry) < 2
            or log.odometry[-1, 0] - log.odometry[0, 0] < _FEWEST_SECONDS
        ):
            return None
        self._matcher.follow(log)
        comparison = Comparison(log, self._robot, self._matcher)
        if comparison.moving_seconds < _FEWEST_SECONDS:
            return None
        found, warnings = vetted(comparison, self._search(comparison))
        values, errors = lidar_values(
            replace(log, scans=log.scans[-_SCANS_FOR_NOISE:]), self._robot.lidar
        )
        self._remember(Fit(found.values | values, found.errors | errors, found.cost))
        return self._report(warnings)

    def _search(self, comparison: Comparison) -> Fit:
        known = self._known
        search = Search(comparison, self._stated | {x: known.values[x] for x in known.errors})
        start = known.values
        if (
            "lidar_yaw" not in known.errors
            or abs(start["lidar_yaw"] - self._matcher.rough_yaw) > 0.2
        ):
            start = start | {"lidar_yaw": self._matcher.rough_yaw}
        values = search.settle(start, 1 if self._count else 2)
        variants = search.variants(values)  # One a fit, in turn, which bounds its time.
        values = search.vary(values, [variants[self._count % len(variants)]])
        self._count += 1
        return search.conclude(values)

    def _remember(self, found: Fit) -> None:
        old = self._known
        unchanged = {x: y for x, y in old.errors.items() if found.values[x] == old.values[x]}
        self._known = found._replace(errors=unchanged | found.errors)

    def _report(self, warnings: tuple[str, ...]) -> RobotFit:
        robot, (values, errors, _) = self._robot, self._known
        filed = as_filed(values, errors, self._stated)
        # A top speed in the file may be its owner's choice, so it is never raised.
        errors = {
            x: y for x, y in errors.items() if x not in TOP_SPEEDS or filed[x] < self._stated[x]
        }
        beyond = beyond_ranges(robot, filed, errors)
        # A ruler measures these better than a fit does, so the file stands until it is refuted.
        errors = {x: y for x, y in errors.items() if x in beyond or x not in (*PLACE, *TOP_SPEEDS)}
        return RobotFit(
            changes=changes_of(robot, filed, errors),
            seconds=self._drive.seconds,
            findings=findings_of(robot, filed, beyond),
            warnings=warnings,
        )
