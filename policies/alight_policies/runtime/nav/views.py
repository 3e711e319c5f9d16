"""What a policy is shown on a ground robot that obeys later than the one that it trained on."""

from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.scan import Beams
from alight.readings import Command
from alight.robots.ground import Robot
from alight_policies.runtime.nav.motion import Drivetrain, State
from alight_policies.runtime.nav.sensors import SensorMonitor

_LAG_SHARE = 0.4  # The next commands already act during a lag, so only its beginning is certain.
_LEAST_SECONDS = 0.02
_NEAREST = 0.03  # Metres. No policy has learned what to do in contact, and the filter prevents it.


class View(NamedTuple):
    """In base_link."""

    beams: Beams
    route: Array
    """(lookaheads, 2)."""
    goal: Array
    """(2,)."""
    velocity: Command


def foreseen(view: View, trained_on: Robot, sensors: SensorMonitor, last: Command) -> View:
    """From where the robot will be after the delay that the policy never learned of, as in a Smith
    predictor. Otherwise the policy steers for an error that is already being mended, and swings."""
    if (state := _state_ahead(trained_on, sensors, last)) is None:
        return view
    pose, robot = Pose(state.x, state.y, state.yaw), sensors.robot
    velocity = Drivetrain.nominal(robot).gearing.of_body(state.speed, state.turn_rate)
    beams = _seen_from(pose, view.beams, robot)
    return View(beams, pose.to_child(view.route), pose.to_child(view.goal), Command(*velocity))


def _state_ahead(trained_on: Robot, sensors: SensorMonitor, last: Command) -> State | None:
    """None for a robot that is no slower than the slowest of the policy's training."""
    robot, known, spread = sensors.robot, trained_on.dynamics, trained_on.randomise
    delay = robot.dynamics.delay + sensors.unstated_delay
    late = max(delay - known.delay - spread.delay, 0.0)
    lagging = _LAG_SHARE * max(robot.dynamics.lag - known.lag - spread.lag, 0.0)
    weakest = max(trained_on.limits.turn_acceleration * (1 - spread.acceleration), 1e-6)
    coasting = max(1 / robot.limits.turn_acceleration - 1 / weakest, 0.0) / 2
    if late + lagging + coasting * robot.limits.turn_rate < _LEAST_SECONDS:
        return None
    drivetrain, motion = Drivetrain.nominal(robot), sensors.motion
    since = motion.measured_at - delay
    state = drivetrain.play(motion.velocity, sensors.sent.between(since, since + late))[-1]
    return [state, *drivetrain.follow(state, last, lagging + coasting * abs(state.turn_rate))][-1]


def _seen_from(pose: Pose, beams: Beams, robot: Robot) -> Beams:
    lidar, is_return = robot.lidar, np.isfinite(beams.ranges)
    points, ranges, clearances = beams.points.copy(), beams.ranges.copy(), beams.clearances.copy()
    points[is_return] = returns = pose.to_child(points[is_return])
    offsets, directions = (returns - (lidar.x, lidar.y)) @ (1, 1j), beams.directions - pose.yaw
    directions[is_return], ranges[is_return] = np.angle(offsets), np.abs(offsets)
    least = np.minimum(clearances[is_return], _NEAREST)
    clearances[is_return] = np.maximum(robot.footprint.clearance(*returns.T), least)
    in_view = np.cos(directions - lidar.yaw) >= np.cos(min(lidar.field_of_view / 2, np.pi))
    return Beams(directions[in_view], ranges[in_view], points[in_view], clearances[in_view])
