"""How the scripted operator drives a ground robot: by trying out arcs in the true world."""

import math

import numpy as np
from scipy.spatial import KDTree

from alight.geometry import Array, Pose, seen_along_arc
from alight.ground.routes.field import Field, distance_field, planning_resolution, travel_costs
from alight.ground.routes.planner import warm_up
from alight.ground.routes.route import Route
from alight.readings import Command, Truth
from alight.robots.ground import Robot
from alight.worlds.world import Cylinder, World
from alight_sim.ground.fast.scene import split_walls
from alight_sim.ground.preference import KeepsRight

_WALL_SPACING = 0.03
_FORESIGHT, _PLAN = np.linspace(0.1, 0.8, 8), np.linspace(0.25, 1.0, 4)
_SPEEDS, _TURNS = np.array([-0.25, 0, 0.3, 0.6, 1]), np.array([-1, -0.5, -0.2, 0, 0.2, 0.5, 1])
_MOST_POINTS, _LEAST_ROOM, _ELBOW_ROOM = 150, 0.04, 0.2
_BLOCKED_SECONDS, _SHUNNED_SECONDS = 0.7, 3.0


class Steering:
    """It is used to the robot's delay. A command that the robot does not follow, as when the
    safety filter forbids it, is left alone for a while."""

    def __init__(self, world: World, robot: Robot, preference: KeepsRight | None = None) -> None:
        self._preference = preference
        world, limits = world.up_to(robot.height), robot.limits
        self._robot, self._grid = robot, world.grid(planning_resolution(robot.footprint))
        clearances = self._grid.clearances()
        self._costs = np.where(clearances > 0, travel_costs(clearances, robot.footprint), math.inf)
        self._walls = KDTree(split_walls(world.walls(), _WALL_SPACING)[:, :2])
        warm_up()
        self._field: tuple[int, Field] | None = None
        self.greatest = np.array([0.8 * min(limits.speed, 1.0), min(0.5 * limits.turn_rate, 1.2)])
        """The speed and the turn rate that it uses at most."""
        arcs = [(speed, turn) for speed in _SPEEDS for turn in _TURNS if speed or turn]
        self._arcs = np.maximum(self.greatest * arcs, (-limits.reverse_speed, -math.inf))
        self._shunned_until, self._moved_at = np.zeros(len(arcs)), (-math.inf, 0.0)

    def least_clearance(self, truth: Truth, command: Command) -> float:
        """During the next moments of that command."""
        obstacles = self._obstacles(truth, truth.state.pose, abs(command.forward) * _FORESIGHT[-1])
        arc = seen_along_arc(obstacles, command.forward, command.turn, _FORESIGHT)
        return float(self._robot.footprint.clearance(*arc).min(initial=1.0))

    def towards(self, truth: Truth, goal: list[float], goal_number: int) -> Command:
        now, velocity, dynamics = truth.state.stamp, truth.state.velocity, self._robot.dynamics
        late = dynamics.delay + dynamics.lag
        pose = truth.state.pose.compose(Pose(velocity.forward * late, 0, velocity.turn * late))
        obstacles = self._obstacles(truth, pose, self.greatest[0] * _PLAN[-1])
        obstacles = obstacles[:: len(obstacles) // _MOST_POINTS + 1]
        waypoint, footprint = self._waypoint(pose, goal, goal_number), self._robot.footprint
        points = np.vstack([waypoint, obstacles])
        seen = np.array([seen_along_arc(points, speed, turn, _PLAN) for speed, turn in self._arcs])
        clearances = footprint.clearance(seen[:, 0, :, 1:], seen[:, 1, :, 1:])
        rooms = clearances.min(2, initial=_ELBOW_ROOM)
        room_now = footprint.clearance(*obstacles.T).min(initial=_ELBOW_ROOM)
        x, y = seen[:, :, 1, 0].T  # Of the waypoint, halfway along each arc.
        scores = -np.hypot(x, y) / self.greatest[0] - 0.5 * np.abs(np.arctan2(y, x))
        scores += 0.5 * rooms.mean(axis=1) / _ELBOW_ROOM - 10 * (self._shunned_until > now)
        scores -= 100 * np.maximum(min(_LEAST_ROOM, room_now) - rooms.min(axis=1), 0)
        best = int(scores.argmax())
        self._notice_blocking(now, velocity, self._arcs[best])
        return Command(*self._arcs[best].tolist())

    def _notice_blocking(self, now: float, velocity: Command, arc: Array) -> None:
        last_call, since = self._moved_at
        follows = (np.abs(velocity[:2]) > 0.1 * self.greatest).any() or now - last_call > 0.5
        if not follows and now - since > _BLOCKED_SECONDS + self._robot.dynamics.delay:
            follows, alike = True, (np.sign(self._arcs) == np.sign(arc)).all(axis=1)
            self._shunned_until[alike] = now + _SHUNNED_SECONDS
        self._moved_at = now, now if follows else since

    def _obstacles(self, truth: Truth, pose: Pose, travel: float) -> Array:
        """Points (n, 2) on everything within reach, as seen from `pose`."""
        reach = self._robot.footprint.outer_radius + travel + _ELBOW_ROOM
        walls = self._walls.data[sorted(self._walls.query_ball_point(pose[:2], reach))]
        walkers = (Cylinder(*walker).outline() for walker in truth.walkers.tolist())
        return pose.to_child(np.vstack([walls, *walkers]))

    def _waypoint(self, pose: Pose, goal: list[float], goal_number: int) -> Array:
        """A little way along the true route, as seen from `pose`."""
        last = np.array(self._grid.solid.shape) - 1
        here, there = np.clip(self._grid.cells_of([pose[:2], goal]), 0, last)
        if self._field is None or self._field[0] != goal_number:
            self._field = goal_number, distance_field(self._costs, there)
        route = Route(self._grid.centres_of(self._field[1].trace(here)))
        lookahead = np.array([self._robot.footprint.outer_radius + 0.6 * self.greatest[0]])
        waypoint = route.ahead(lookahead)[0]
        if self._preference is not None:
            waypoint = self._preference.shifted(pose.position, waypoint)
        return np.asarray(pose.to_child(waypoint))
