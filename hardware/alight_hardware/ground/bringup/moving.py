"""The slow moves of the check, and what the lidar and odometry each make of them."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.scan_matching import points_of
from alight.plant import Plant
from alight.readings import STOP, Command, Scan
from alight.robots.ground import Robot
from alight_hardware.ground.bringup.matching import Matcher
from alight_hardware.ground.bringup.watching import Watched, watch

DISTANCE, ANGLE, ROOM = 0.3, 1.0, 0.5
"""It drives so far and back, then turns so far left; and needs that much room all round."""
_SPEED, _TURN_RATE, _RESTING_SECONDS = 0.1, 0.5, 1.5
_NEAREST, _POINTS_OF_A_THING = 0.17, 3
_USUAL_TIMEOUT = 0.5  # Of diff_drive_controller and the Create 3. That of alight's drivers is less.


class Move(NamedTuple):
    seen: Pose
    """The lidar's own motion, in the axes of its scan."""
    metres: float
    """By odometry, as is `radians`."""
    radians: float


class Moves(NamedTuple):
    ahead: Move
    lateness: float
    """Seconds by which odometry trails a command, once it is up to speed."""
    speed_after_silence: float
    """As a share of the last command's."""
    turn: Move


def check_room(scan: Scan, robot: Robot) -> None:
    """In every direction, since it is not known yet which way the robot or its lidar faces."""
    points = points_of(scan, _body_of(robot))
    Matcher(scan, _body_of(robot))
    if (gap := float(np.hypot(*points.T).min()) - _body_of(robot)) < ROOM:
        raise AlightError(f"something is {gap:.2f} m from the robot. It needs {ROOM} m all round")


def move(plant: Plant, robot: Robot) -> Moves:
    speed = min(_SPEED, robot.limits.speed)
    turn_rate, seconds = min(_TURN_RATE, robot.limits.turn_rate), DISTANCE / speed
    keep_off = partial(_keep_off, robot)
    try:
        ahead, watched = _measured(plant, robot, Command(speed), seconds)
        # It comes back as it tests silence, unless it may not reverse.
        last = Command(-min(speed, robot.limits.reverse_speed) or speed)
        lateness = _lateness(watched, seconds) - speed / robot.limits.acceleration / 2
        waited = _USUAL_TIMEOUT + 0.4 + 2 * min(max(lateness, 0.0), 0.6)
        lasting = max(seconds - waited, 1.0) if last.forward < 0 else 1.0
        travel = watch(plant, (last, lasting), (None, waited), on_scan=keep_off).travel()
        final = travel[travel[:, 0] >= travel[-1, 0] - 0.3]
        after_silence = abs(_slope_of(final)[0] / last.forward) if len(final) > 1 else 0.0
        turn = _measured(plant, robot, Command(turn=turn_rate), ANGLE / turn_rate)[0]
    finally:
        plant.send(STOP)
    return Moves(ahead, lateness, after_silence, turn)


def _keep_off(robot: Robot, scan: Scan) -> None:
    """By the lidar: with wrong encoders a robot may go anywhere, and odometry would not tell."""
    body = _body_of(robot)
    if (np.hypot(*points_of(scan, body).T) < body + _NEAREST).sum() >= _POINTS_OF_A_THING:
        raise AlightError(
            "it was stopped short of an obstacle. If it went farther than it should, check "
            "drivers.counts_per_turn, the wheels' size, and each encoder's leads"
        )


def _body_of(robot: Robot) -> float:
    """No part of the robot is farther from its lidar."""
    return robot.footprint.outer_radius + math.hypot(robot.lidar.x, robot.lidar.y)


def _measured(plant: Plant, robot: Robot, command: Command, seconds: float) -> tuple[Move, Watched]:
    before = watch(plant, (STOP, _RESTING_SECONDS))
    if not before.scans or not before.odoms:
        raise AlightError("scan or odom has stopped. Check the robot's power")
    matcher = Matcher(before.scans[-1][1], _body_of(robot))
    watched = watch(
        plant, (command, seconds), (STOP, _RESTING_SECONDS), on_scan=partial(_keep_off, robot)
    )
    watched.odoms.insert(0, (0.0, before.odoms[-1][1]))
    seen = matcher.follow([scan for _, scan in watched.scans])
    return Move(seen, *watched.travel()[-1, 1:].tolist()), watched


def _slope_of(travel: np.ndarray) -> tuple[float, float]:
    """The speed, and the metres at time zero."""
    speed, offset = np.polyfit(travel[:, 0], travel[:, 1], 1)
    return float(speed), float(offset)


def _lateness(watched: Watched, seconds: float) -> float:
    travel = watched.travel()
    steady = travel[(travel[:, 0] > seconds / 2) & (travel[:, 0] <= seconds)]
    speed, offset = _slope_of(steady) if len(steady) > 1 else (0.0, 0.0)
    return -offset / speed if abs(speed) > 0.01 else 0.0
