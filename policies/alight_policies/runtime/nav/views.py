"""What a policy is shown on a ground robot that obeys later than the one that it trained on."""

import math

import numpy as np

from alight.geometry import Array, Pose
from alight.ground.routes.navigator import Navigator
from alight.ground.scan import Beams
from alight.readings import Command
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight.tasks.nav.task import NavTask
from alight_policies.runtime.nav.motion import Drivetrain, State
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.policy import Policy

_LAG_SHARE = 0.4  # The next commands already act during a lag, so only its beginning is certain.
_LEAST_SECONDS = 0.02
_NEAREST = 0.03  # Metres. No policy has learned what to do in contact, and the filter prevents it.


class Views:
    """The policy sees from where the robot will be after the delay that it never learned of, as in
    a Smith predictor. Otherwise it steers for an error that is already being mended, and swings."""

    def __init__(self, task: NavTask, sensors: SensorMonitor, navigator: Navigator) -> None:
        self._task, self._sensors, self._navigator = task, sensors, navigator
        self._trained_on = sensors.robot
        self.lead = 0.0
        """Seconds by which the last view lay ahead."""

    def use_policy(self, policy: Policy) -> None:
        self._trained_on = of_family(policy.metadata.trained_on or policy.metadata.robot, Robot)

    def of(self, beams: Beams, route: Array, last: Command) -> tuple[Beams, Array, Array, Command]:
        """The scan, the route's points (lookaheads, 2), the goal (2,) and the velocity. `beams` and
        `route` are the present ones, in base_link, and `last` is the last command."""
        task, navigator, robot = self._task, self._navigator, self._sensors.robot
        goal = navigator.aim(task.settings.goal_lookahead) if task.reads_extras else route[-1]
        state = self._state_ahead(last)
        self.lead = state.time if state else 0.0
        if state is None:
            return beams, route, goal, self._sensors.velocity
        pose, bearing = Pose(state.x, state.y, state.yaw), math.atan2(route[0, 1], route[0, 0])
        progress = max(state.x * math.cos(bearing) + state.y * math.sin(bearing), 0.0)
        ahead = navigator.ahead(task.lookaheads + progress)
        assert ahead is not None
        velocity = Drivetrain.nominal(robot).gearing.of_body(state.speed, state.turn_rate)
        places = pose.to_child(ahead), pose.to_child(goal)
        return seen_from(pose, beams, robot), *places, Command(*velocity)

    def _state_ahead(self, last: Command) -> State | None:
        """None for a robot that is no slower than the slowest of the policy's training."""
        sensors, trained_on = self._sensors, self._trained_on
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
        seconds = lagging + coasting * abs(state.turn_rate)
        return [state, *drivetrain.follow(state, last, seconds)][-1]


def seen_from(pose: Pose, beams: Beams, robot: Robot) -> Beams:
    """The same beams, from that pose in base_link. One that meets nothing of this scan says
    nothing."""
    if len(beams.ranges) < 2:
        return beams
    mount, is_return = np.array([robot.lidar.x, robot.lidar.y]), np.isfinite(beams.ranges)
    offsets = (pose.to_child(beams.points[is_return]) - mount) @ (1, 1j)
    bearings, distances = beams.directions - pose.yaw, beams.ranges.copy()
    bearings[is_return], distances[is_return] = np.angle(offsets), np.abs(offsets)
    nearest, is_in_view = _nearest_beams(beams.directions, bearings)
    ranges = np.full(len(distances), np.nan)
    np.fmin.at(ranges, nearest[is_in_view], distances[is_in_view])

    ends, is_return = np.full_like(beams.points, np.nan), np.isfinite(ranges)
    rays = np.exp(1j * beams.directions[is_return])[:, None].view(float)
    ends[is_return] = mount + rays * ranges[is_return, None]
    clearances, least = ranges.copy(), min(beams.clearance, _NEAREST)
    clearances[is_return] = np.maximum(robot.footprint.clearance(*ends[is_return].T), least)
    return Beams(beams.directions, ranges, ends, clearances)


def _nearest_beams(directions: Array, bearings: Array) -> tuple[Array, Array]:
    """For each bearing: the index of the nearest direction, and whether that is within a beam."""
    order = np.argsort(angles := directions % math.tau)
    laps, wanted = (
        (angles[order] + math.tau * np.arange(-1, 2)[:, None]).ravel(),
        bearings % math.tau,
    )
    places = np.searchsorted((laps[1:] + laps[:-1]) / 2, wanted)
    spacing = np.median(np.abs(np.diff(directions)))
    return order[places % len(order)], np.abs(laps[places] - wanted) <= spacing
