"""A scripted stand-in for the person who corrects a ground robot."""

import math
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from alight.geometry import Array, Pose, seen_along_arc, wrap_angle
from alight.piloting import COLLISION_MARK, OperatorInput
from alight.readings import STOP, Command, Truth
from alight.robots import Robot
from alight.routes.field import Field, flood, planning_resolution, travel_costs
from alight.routes.route import Route
from alight.worlds import Cylinder, World

_WALL_SPACING = 0.02
_FORESIGHT = np.linspace(0.1, 0.8, 8)
_DANGER, _COMFORT = 0.02, 0.05  # Metres of clearance, foreseen.
_PATIENCE, _HEADWAY = 3.0, 0.15
_SHORTEST_TAKEOVER, _LONGEST_TAKEOVER = 1.0, 8.0
_SWERVES = np.linspace(-1.2, 1.2, 25)
_STRIDE, _ELBOW_ROOM = 0.25, 0.1  # How far it looks along a heading, and the room it likes there.
_CRUISE = 0.8  # Of the robot's top speed.


class ScriptedOperator:
    """Sees the truth. Takes over when the robot is about to touch something or gets nowhere,
    steers along the true route, and hands back once the policy's own command looks safe."""

    def __init__(self, world: World, robot: Robot) -> None:
        """`robot` is the one that is really driven."""
        world = world.up_to(robot.height)
        self._robot, self._grid = robot, world.grid(planning_resolution(robot.footprint))
        clearances = self._grid.clearances()
        self._costs = np.where(clearances > 0, travel_costs(clearances, robot.footprint), math.inf)
        self._walls = KDTree(_points_along(world.walls()))
        self._field: tuple[int, Field] | None = None
        self._took_over_at: float | None = None
        self._moved_at, self._moved_from = 0.0, Pose()

    def react(self, truth: Truth, status: dict[str, Any]) -> OperatorInput:
        now, pose = truth.state.stamp, truth.state.pose
        said = OperatorInput(mark=COLLISION_MARK if truth.touched else None)
        if status["goal"] is None or math.dist(pose[:2], self._moved_from[:2]) > _HEADWAY:
            self._moved_at, self._moved_from = now, pose
        if not status["started"]:
            self._took_over_at, self._moved_at = None, now
            return said

        obstacles = self._obstacles(truth)
        proposed = Command(*status["proposed"] or ())
        # What the robot is about to do lies between what it does and what it is told.
        coming = Command(*((np.array(truth.state.velocity) + proposed) / 2).tolist())
        foreseen = self._least_clearance(obstacles, coming)
        is_stuck = now - self._moved_at > _PATIENCE
        if self._took_over_at is None and status["goal"] and (foreseen < _DANGER or is_stuck):
            self._took_over_at = now
        if self._took_over_at is None:
            # A release may have crossed the last command on its way.
            said.release = status["driver"] == "operator" or "silent" in status["reason"]
            return said
        held = now - self._took_over_at
        is_safe = held > _SHORTEST_TAKEOVER and foreseen > _COMFORT and not is_stuck
        if is_safe or held > _LONGEST_TAKEOVER or status["goal"] is None:
            self._took_over_at, self._moved_at, said.release = None, now, True
        else:
            said.teleop = self._steer(pose, obstacles, status)
        return said

    def _obstacles(self, truth: Truth) -> Array:
        """Points (n, 2) of base_link on everything within reach."""
        pose = truth.state.pose
        reach = self._robot.footprint.outer_radius + self._robot.limits.speed * _FORESIGHT[-1] + 0.1
        walls = self._walls.data[self._walls.query_ball_point(pose[:2], reach)]
        walkers = (Cylinder(*walker).outline() for walker in truth.walkers.tolist())
        return pose.to_child(np.vstack([walls, *walkers]))

    def _least_clearance(self, obstacles: Array, command: Command) -> float:
        arc = seen_along_arc(obstacles, command.forward, command.turn, _FORESIGHT)
        return float(self._robot.footprint.clearance(*arc).min(initial=1.0))

    def _waypoint(self, pose: Pose, status: dict[str, Any]) -> Array:
        """A little way along the true route, in base_link."""
        last = np.array(self._grid.solid.shape) - 1
        here, goal = np.clip(self._grid.cells_of([pose[:2], status["goal"]]), 0, last)
        if self._field is None or self._field[0] != status["goal_number"]:
            self._field = status["goal_number"], flood(self._costs, goal)
        route = Route(self._grid.centres_of(self._field[1].trace(here)))
        lookahead = np.array([self._robot.footprint.outer_radius + 0.15])
        return np.asarray(pose.to_child(route.ahead(lookahead)[0]))

    def _steer(self, pose: Pose, obstacles: Array, status: dict[str, Any]) -> Command:
        """Turns to the free heading nearest the waypoint, and drives as fast as that allows."""
        x, y = self._waypoint(pose, status)
        footprint, limits = self._robot.footprint, self._robot.limits
        headings = math.atan2(y, x) + _SWERVES
        cos, sin = np.cos(headings)[:, None], np.sin(headings)[:, None]
        along = obstacles[:, 0] * cos + obstacles[:, 1] * sin
        across = obstacles[:, 1] * cos - obstacles[:, 0] * sin
        ahead = np.clip(along, _STRIDE / 4, _STRIDE)
        rooms = footprint.clearance(along - ahead, across).min(axis=1, initial=_ELBOW_ROOM)
        best = (rooms / _ELBOW_ROOM - 0.5 * np.abs(_SWERVES)).argmax()
        bearing = wrap_angle(float(headings[best]))
        turn = float(np.clip(2.0 * bearing, -0.6 * limits.turn_rate, 0.6 * limits.turn_rate))
        speed = _CRUISE * min(limits.speed, 1.0) * max(1 - abs(bearing), 0.0)
        enough = min(_DANGER, self._least_clearance(obstacles, STOP)) - 1e-3
        choices = [Command(speed * share, turn) for share in (1, 0.5, 0.25)]
        choices += [Command(turn=turn)] if abs(bearing) > 0.1 else []
        safe = (each for each in choices if self._least_clearance(obstacles, each) >= enough)
        return next(safe, Command(-min(limits.reverse_speed, 0.1), turn / 2))


def _points_along(walls: Array) -> Array:
    counts = np.ceil(np.hypot(*(walls[:, 2:4] - walls[:, :2]).T) / _WALL_SPACING).astype(int)
    points = (
        np.linspace(w[:2], w[2:4], n, endpoint=False) for w, n in zip(walls, counts, strict=True)
    )
    return np.vstack([np.empty((0, 2)), *points])
