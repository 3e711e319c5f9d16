"""The pilot's safety filter in training: its own margins, planes and braking, on many rooms.

Each drone heeds only its nearest few things, and trusts its readings. Nothing recovers a drone that
is stuck, so the policy learns not to be.
"""

import math

import numpy as np

from alight.environment import BatchStep
from alight.geometry import Array
from alight.quadrotor import braking, planes
from alight.quadrotor.airspace import PRISM_COLUMNS
from alight.quadrotor.bounds import BOLD, Doubts, bounds_among
from alight.quadrotor.braking import Bounds
from alight.quadrotor.motion import Course, Motion
from alight.quadrotor.planes import FAR, Others
from alight.quadrotor.rotations import from_heading, heading_of, to_heading
from alight.quadrotor.vectors import components
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.features import within_limits
from alight.tasks.swarm.task import SwarmTask
from alight_sim.jit import kernel
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.records import Fleet
from alight_sim.swarm.twin import prism_gap

_HEEDED = 3  # Prisms, and as many drones.
_CORRECTION_COST = 0.5  # For each m/s, by the second: half of what progress earns.
_LONGEST_STEP = 0.04  # Short against any lag.
_COLUMNS = tuple(PRISM_COLUMNS.index(x) for x in ("x", "y", "half_length", "half_width", "radius"))
"""Where the pilot has the columns of a prism in training."""
_UPRIGHT = {"cos": 1.0, "top": FAR}


class SafetyStage:
    """For `robot` as its pilot knows it, steps of `seconds`, and the first `share` of the fleet's
    blocks. Arrays have a row for each drone of those."""

    def __init__(
        self, task: SwarmTask, robot: Quadrotor, fleet: Fleet, seconds: float, share: float
    ) -> None:
        blocks = fleet.blocks[: math.ceil(share * len(fleet.blocks))]
        rows = slice(blocks["count"].sum())
        fleet = fleet._replace(blocks=blocks, drones=fleet.drones[rows], agents=fleet.agents[rows])
        self._task, self._radius, self._fleet = task, robot.radius, fleet
        self._motion, self._seconds, count = Motion.of(robot), seconds, len(fleet.drones) * LANES
        self._owners = np.arange(len(fleet.blocks)).repeat(fleet.blocks["count"])
        self._unseen = self._motion.delay + robot.radio.delay + 0.5 / robot.radio.rate
        self.sent = np.zeros((math.ceil(self._motion.delay / seconds), count, 3))
        """Velocities in the map frame, newest first."""
        self._corrections = np.zeros(count)
        upright = [_UPRIGHT.get(name, 0.0) for name in PRISM_COLUMNS]
        self._prisms = np.tile(upright, (count, _HEEDED, 1))

    def restrain(self, actions: Array) -> Array:
        """Those that pass, of all the fleet's. Before its first step, it has no drones yet."""
        if not self._fleet.blocks["steps"][0]:
            return actions
        task, heading = self._task, heading_of(components(self._of_drones("sensed_orientation")))
        limits = np.float64(task.settings.climb_speed), self._of_rooms("speed_limit")
        asked = components(task.commands_of(actions[: len(self._corrections)].clip(-1, 1)))
        wanted = np.column_stack(from_heading(heading, within_limits(asked, *limits)))
        course = self.course()
        safe = braking.restrain(self._motion, course, self.bounds(course), wanted)
        self.sent[1:], self.sent[0] = self.sent[:-1].copy(), safe
        self._corrections = np.linalg.norm(safe - wanted, axis=1)
        corrected, passed = np.flatnonzero(self._corrections > 1e-6), actions.copy()
        commands = np.column_stack(to_heading(heading, components(safe)))
        passed[corrected] = task.actions_of(commands[corrected])
        return passed

    def complete(self, current: BatchStep, actions: Array) -> None:
        """After the kernel. As in the pilot, the last action is the policy's own, and the efforts
        are of what passed."""
        own, is_first = slice(len(self._corrections)), self._fleet.blocks["steps"][0] == 1
        goes_on = ~(current.terminated | current.truncated | is_first)[own]
        self.sent[:, ~goes_on] = 0
        current.reward[own] -= _CORRECTION_COST * self._seconds * self._corrections * goes_on
        last = (actions[own].clip(-1, 1) * goes_on[:, None]).reshape(-1, LANES, actions.shape[1])
        self._fleet.agents["action"][:, : actions.shape[1]] = last.swapaxes(1, 2)

    def course(self) -> Course:
        """How each drone will stand when a command that is sent now acts."""
        drones, clocks = self._fleet.drones, self._fleet.blocks["clock"][self._owners]
        sensed = (
            np.arange(len(drones)),
            (clocks["tick"] - clocks["sensor_delay"]) % clocks["history"],
        )
        course = Course(
            *(_rows(drones[x][sensed]) for x in ("sensed_positions", "sensed_velocities"))
        )
        for age in reversed(range(len(self.sent))):
            seconds = min(self._motion.delay - age * self._seconds, self._seconds)
            for _ in range(steps := max(math.ceil(seconds / _LONGEST_STEP - 1e-3), 1)):
                course = self._motion.after(course, self.sent[age], seconds / steps)
        return course

    def bounds(self, course: Course) -> Bounds:
        motion, count = self._motion, len(course.positions)
        stops = motion.stops(course)
        echo = Course(self._of_drones("heard_position"), self._of_drones("heard_velocity"))
        ways = (course.positions + stops) / 2, (echo.positions + motion.stops(echo)) / 2
        least = np.zeros((count, 2, _HEEDED, 2))
        least[..., 0] = np.inf
        _choose(self._fleet.blocks, *ways, self._prisms, least)
        is_none, nearest = np.isinf(least[:, 1, :, :1]), least[:, 1, :, 1].astype(int)
        positions = np.where(is_none, FAR, echo.positions[nearest])
        unseen = np.full(nearest.shape, self._unseen)
        others = Others(positions, echo.velocities[nearest] * ~is_none, echo, unseen)
        things = planes.roomiest(self._prisms, course.positions, stops)
        doubts = Doubts(np.full(count, motion.delay), np.zeros(count), np.zeros((3, 2)))
        room, own = (self._of_rooms("ceiling"), lambda *_: things), (np.array([BOLD]), self._radius)
        return bounds_among(
            motion, (course, others), *room, doubts, *own, self._task.settings.speed
        )

    def _of_drones(self, name: str) -> Array:
        return _rows(self._fleet.drones[name])

    def _of_rooms(self, name: str) -> Array:
        return np.asarray(self._fleet.blocks[name][self._owners].ravel())


def _rows(lanes: Array) -> Array:
    return lanes.swapaxes(1, 2).reshape(-1, lanes.shape[1]).astype(float)


@kernel
def _enter(least: Array, gap: float, number: float) -> None:
    """Among the rows of a gap and a number that are the least so far, and in order."""
    for rank in range(len(least)):
        if gap < least[rank, 0]:
            least[rank, 0], gap = gap, least[rank, 0]
            least[rank, 1], number = number, least[rank, 1]


@kernel
def _choose(blocks: Array, ways: Array, heard_ways: Array, prisms: Array, least: Array) -> None:
    """Fills `prisms`, and `least` (n, 2, _HEEDED, 2) for prisms and for other drones, with those
    that are nearest to the middle of each way to a stop."""
    for index in range(len(blocks)):
        block = blocks[index]
        for own in range(block.first * LANES, (block.first + block.count) * LANES):
            lane, x, y, z = own % LANES, ways[own, 0], ways[own, 1], ways[own, 2]
            for number in range(block.prism_count[lane]):
                gap = prism_gap(block.prisms[number], lane, x, y)[2]
                _enter(least[own, 0], gap, float(number))
            for rank in range(_HEEDED):
                prism = block.prisms[int(least[own, 0, rank, 1])]
                for column in range(len(_COLUMNS)):
                    prisms[own, rank, _COLUMNS[column]] = prism[column, lane]
            for other in range(
                block.first * LANES + lane, (block.first + block.count) * LANES, LANES
            ):
                a, b, c = (
                    heard_ways[other, 0] - x,
                    heard_ways[other, 1] - y,
                    heard_ways[other, 2] - z,
                )
                _enter(
                    least[own, 1], np.inf if other == own else a * a + b * b + c * c, float(other)
                )
