"""A driver's bag as the observations and actions of a nav task."""

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np

from alight.core.tools import Demonstration
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.coherence import doubt_about
from alight.ground.demonstrations import Moment, legs_of
from alight.ground.locating import locate
from alight.ground.logged_speeds import following
from alight.ground.logged_topics import TYPES
from alight.ground.logs import DriveLog, read_drive
from alight.ground.mapping import check_sight, map_of
from alight.ground.scan import ScanAdapter
from alight.logs.bags import Bag
from alight.readings import Command
from alight.robots.ground import Robot
from alight.tasks.nav.observer import NavObserver
from alight.tasks.nav.task import NavTask
from alight.util.progress import progress_bar
from alight_families.ground.bag_maps import mounted

_CHECKED_SCANS, _LEAST_FOLLOWING, _MUCH_FASTER = 500, 0.4, 1.5

_log = logging.getLogger(__name__)


def demonstrations(bag: Bag, task: NavTask, given: Mapping[str, str]) -> Iterator[Demonstration]:
    log = read_drive(bag, {**_teleoperation(bag), **given}, needs=["scan", "cmd_vel"])
    robot, track = _robot_and_track(log, task.robot)
    if following(log, track) < _LEAST_FOLLOWING:
        raise AlightError(
            f"the robot in {log.name} does not move as {log.topics['cmd_vel']} says. Name the "
            "driver's commands with --use cmd_vel=TOPIC"
        )
    if (fastest := np.quantile(log.commands[:, 1], 0.9)) > _MUCH_FASTER * task.settings.speeds[1]:
        message = "%s: the driver asks for %.2g m/s, and is slowed to the %.2g of %s"
        _log.warning(message, log.name, fastest, task.settings.speeds[1], robot.name)
    adapter, observer = ScanAdapter(robot), task.observer()
    distances = np.append(task.lookaheads, task.settings.goal_lookahead or 0.0)
    with progress_bar("observing", np.ptp(track[:, 0]) * task.control_rate) as bar:
        for leg in legs_of(log, track, task.control_rate, distances):
            for has_scans, moments in groupby(leg, lambda each: each.scan is not None):
                observer.forget()
                if has_scans:
                    steps = [_step(each, task, adapter, observer) for each in moments]
                    yield Demonstration(*map(np.array, zip(*steps, strict=True)))
            bar.update(len(leg))


def _teleoperation(bag: Bag) -> dict[str, str]:
    """The person's own topic, if one is plain: cmd_vel may also hold a planner's driving."""
    twists = (topic for topic, kind in bag.topics().items() if kind in TYPES["cmd_vel"])
    own = [topic for topic in twists if re.search("teleop|joy|(?<![a-z])key", topic)]
    return {"cmd_vel": own[0]} if len(own) == 1 else {}


def _step(
    moment: Moment, task: NavTask, adapter: ScanAdapter, observer: NavObserver
) -> tuple[Array, Array, bool]:
    assert moment.scan is not None
    goal = moment.route[-1] if task.settings.goal_lookahead else moment.goal
    seen = observer.observe(adapter.adapt(moment.scan), moment.route[:-1], goal, moment.velocity)
    # Both are slowed alike, so that a quicker driver's curves stay as tight as they were.
    forward, turn = moment.command[:2]
    excess = max(1.0, forward / task.settings.speeds[1], abs(turn) / task.settings.turn_rate)
    action = task.action_of(Command(forward / excess, turn / excess))
    observer.note(task.command_of(action, observer.sent[0]), action)
    return seen, action, moment.is_shown


def _robot_and_track(log: DriveLog, stated: Robot) -> tuple[Robot, Array]:
    """With its lidar where the scans bear it out: a policy that learned from turned or mirrored
    scans would steer into what it sees."""
    robots, nothing = mounted(log, stated), np.empty((0, 4))
    if len(log.odometry) > 1:
        check_sight(log, robots[0])
        began = log.commands[log.commands[:, 1].nonzero()[0][:1], 0].sum()
        scans = [each for each in log.scans if each.stamp >= began][:_CHECKED_SCANS] or log.scans
        alone = replace(log, scans=scans, odometry=nothing)
        tried = ((x, doubt_about(x.lidar, locate(alone, x).track, log).text) for x in robots)
        robot, doubt = min(tried, key=lambda each: bool(each[1]))
        track = log.odometry
    else:
        mapped = map_of(log, robots)
        robot, doubt, track = mapped.robot, mapped.doubt, mapped.track
        if mapped.fault and not doubt:
            raise AlightError(
                f"the scans of {log.name} do not tell the driver's path, since their map does not "
                f"hold together: {mapped.fault}. Record odom or tf too"
            )
    if doubt:
        raise AlightError(f"{log.name}: {doubt}. Write that into a robot file, and give --robot")
    return robot, track
