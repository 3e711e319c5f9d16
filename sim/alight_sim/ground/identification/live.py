"""Identification during practice, over the last while in which the robot moved."""

import math
from dataclasses import replace

import numpy as np

from alight.core.fits import RobotFit
from alight.ground.recent_drive import RecentDrive
from alight.recording.reader import RecordedStep
from alight.robots.ground import Robot
from alight_sim.fitting import SIGMAS, Fit
from alight_sim.ground.identification.comparison import Comparison
from alight_sim.ground.identification.disagreements import vetted
from alight_sim.ground.identification.findings import beyond_ranges, findings_of
from alight_sim.ground.identification.lidar import lidar_values
from alight_sim.ground.identification.moves import Matcher
from alight_sim.ground.identification.odometry import without_repeats
from alight_sim.ground.identification.search import Search
from alight_sim.ground.identification.unknowns import (
    LIMITS,
    PLACE,
    TOP_SPEEDS,
    as_filed,
    changes_of,
    stated_values,
)

_WINDOW_SECONDS, _FEWEST_SECONDS = 60.0, 6.0
_SCANS_FOR_NOISE, _EARLY_FITS = 100, 4
_KNOCKED, _EXCEEDED = 0.2, 1.2  # Radians, and a share of a limit.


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
        log = without_repeats(self._drive.log())
        if (
            not len(log.commands)
            or not len(log.odometry)
            or np.ptp(log.odometry[:, 0]) < _FEWEST_SECONDS
        ):
            return None
        self._matcher.follow(log)
        comparison = Comparison(log, self._robot, self._matcher)
        if comparison.moving_seconds < _FEWEST_SECONDS:
            return None
        found, warnings = vetted(comparison, self._search(comparison))
        newest = replace(log, scans=log.scans[-_SCANS_FOR_NOISE:])
        values, errors = lidar_values(newest, self._robot.lidar)
        self._remember(Fit(found.values | values, found.errors | errors, found.cost))
        return self._report(warnings)

    def _search(self, comparison: Comparison) -> Fit:
        start, yaw = self._known.values, self._matcher.rough_yaw
        search = Search(comparison, self._stated | {x: start[x] for x in self._known.errors})
        if "lidar_yaw" not in self._known.errors or abs(start["lidar_yaw"] - yaw) > _KNOCKED:
            start = start | {"lidar_yaw": yaw}
        values = search.settle(start, 1 if self._count else 2)
        variants = search.variants(values)
        # Variants take turns, to bound the time, but for those whose lack gives false findings.
        chosen = {list(variants)[self._count % len(variants)], "turn_rate"}
        chosen |= {"slides"} if self._count < _EARLY_FITS and not values["slides"] else set()
        self._count += 1
        return search.conclude(search.vary(values, (y for x, y in variants.items() if x in chosen)))

    def _remember(self, found: Fit) -> None:
        """A value is kept while the new fit is silent on it, or agrees and is far vaguer. A limit
        is forgotten once the robot has exceeded it, and a variant once it is dropped."""
        (old, errors, _), new = self._known, found.values
        refuted = {name for name in LIMITS if new[name] > _EXCEEDED * old[name]}
        refuted |= {name for name in ("gain", "braking") if new[name] == 1}
        kept = errors.keys() - found.errors.keys() - refuted
        kept |= {
            name
            for name in errors.keys() & found.errors.keys() - refuted
            if max(2 * errors[name], abs(new[name] - old[name]) / SIGMAS) < found.errors[name]
        }
        values = new | {name: old[name] for name in kept}
        self._known = Fit(values, found.errors | {name: errors[name] for name in kept}, found.cost)

    def _report(self, warnings: tuple[str, ...]) -> RobotFit:
        robot, (values, errors, _) = self._robot, self._known
        filed = as_filed(values, errors, self._stated)
        # A top speed in the file may be its owner's choice, so it is never raised.
        raised = {name for name in TOP_SPEEDS if filed[name] >= self._stated[name]}
        beyond = beyond_ranges(robot, filed, errors) - raised
        # A ruler measures a place better than a fit does, so the file stands until it is refuted.
        errors = {x: y for x, y in errors.items() if x in beyond or x not in (*PLACE, *TOP_SPEEDS)}
        return RobotFit(
            changes=changes_of(robot, filed, errors),
            seconds=self._drive.seconds,
            findings=findings_of(robot, filed, beyond),
            warnings=warnings,
        )
