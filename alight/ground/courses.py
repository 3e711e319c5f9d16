"""Courses: a start and a goal in a world, and the rules that judge the drive between them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.routes.field import distance_field, planning_resolution
from alight.ground.routes.planner import MOST_FIELD_CELLS
from alight.robots.ground import Robot
from alight.tasks.nav.outcome import SHORTEST_COURSE, SUCCESS_RADIUS, time_limit
from alight.worlds.world import World

_PASSING_ROOM, _STANDING_ROOM = 0.03, 0.1  # Beyond the robot's turning circle, in metres.
_ATTEMPTS = 50


@dataclass(frozen=True)
class Course:
    """The pilot is given the world's map, if it has one."""

    world: World
    start: Pose
    goal: Array
    route_length: float
    time_limit: float
    success_radius: float = SUCCESS_RADIUS
    pose_fixes: bool = True
    clock_starts_after: float = 0.0
    """Metres from the start."""


class Floor:
    """Where in a world a robot can stand, and between which places it can drive."""

    def __init__(self, world: World, robot: Robot) -> None:
        from scipy import ndimage  # A pilot does without SciPy.

        self.world, self._robot = world, robot
        self._met, self._resolution = (
            world.up_to(robot.height),
            planning_resolution(robot.footprint),
        )
        self._grid = self._met.fenced().grid(self._resolution)
        room = self._grid.clearances() - robot.footprint.outer_radius
        self._regions, _ = ndimage.label(room >= _PASSING_ROOM)
        self._boxes = ndimage.find_objects(self._regions)
        can_stand = room >= _STANDING_ROOM
        # On a vast floor, a list of every place would take gigabytes.
        self._stride = stride = math.isqrt(np.count_nonzero(can_stand) // MOST_FIELD_CELLS) + 1
        self._places = stride * np.argwhere(can_stand[::stride, ::stride])
        for walker in world.walkers:  # One with a short beat may have nowhere else to be.
            ends = np.reshape(walker[:4], (2, 1, 2))
            distances = np.linalg.norm(self._grid.centres_of(self._places) - ends, axis=2)
            needed = walker.radius + robot.footprint.outer_radius + 0.4
            self._places = self._places[distances.max(axis=0) > needed]
        self._place_regions = self._regions[tuple(self._places.T)]
        if not len(self._places):
            raise self._too_small("to stand")

    def central_start(self) -> Pose:
        """Facing along x, as near to the origin as the largest region allows."""
        largest = self._place_regions == np.bincount(self._place_regions).argmax()
        points = self._grid.centres_of(self._places[largest])
        distances = np.hypot(*points.T)
        if distances.min() <= self._grid.resolution * self._stride:
            return Pose()
        roomy = self._grid.clearances()[tuple(self._places[largest].T)]
        return Pose(*points[(distances - 3 * np.minimum(roomy, 0.6)).argmin()].tolist())

    def has_room_at(self, pose: Pose) -> bool:
        grid = self._met.grid(self._resolution) if self.world.out_of_bounds else self._grid
        if not grid.holds(cell := grid.cells_of(pose.position)):
            return self.world.map is None  # Only a map's edge is a wall.
        return bool(grid.clearances()[tuple(cell)] > self._robot.footprint.inner_radius)

    def course(self, rng: Generator) -> Course:
        """A start anywhere on the floor, and a goal anywhere that can be reached from it."""
        if self._stride > 1:
            area = MOST_FIELD_CELLS * self._grid.resolution**2
            raise AlightError(
                f"world {self.world.source or self.world.name} has over {area:,.0f} square metres "
                "of open floor, too much to plan courses across. Check that its scale is in "
                "metres, or crop it"
            )
        for _ in range(_ATTEMPTS):
            index = rng.integers(len(self._places))
            start, region = self._places[index], self._place_regions[index]
            distances = np.hypot(*(self._places - start).T) * self._grid.resolution
            goals = self._places[(self._place_regions == region) & (distances >= SHORTEST_COURSE)]
            if len(goals):
                goal = rng.choice(goals)
                length = self._length_between(start, goal, region)
                x, y = self._grid.centres_of(start).tolist()
                pose = Pose(x, y, rng.uniform(-math.pi, math.pi))
                limit = time_limit(length, self._robot.limits.speed)
                return Course(self.world, pose, self._grid.centres_of(goal), length, limit)
        raise self._too_small(f"to drive {SHORTEST_COURSE:g} m")

    def _length_between(self, start: Array, goal: Array, region: int) -> float:
        """In metres, from cell to cell. A small floor may lie in a vast map."""
        box = self._boxes[region - 1]
        corner = np.array([side.start for side in box])
        field = distance_field(np.where(self._regions[box] == region, 1.0, math.inf), goal - corner)
        return float(field.totals[tuple(start - corner)]) * self._grid.resolution

    def _too_small(self, purpose: str) -> AlightError:
        return AlightError(
            f"world {self.world.name} has no room for {self._robot.name} {purpose}. "
            "Check its scale, or choose a larger world"
        )
