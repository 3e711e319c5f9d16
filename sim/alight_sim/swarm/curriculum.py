"""The flights that training draws from, packed into arrays."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.scalars import f32
from alight.tasks.swarm.observing import SLOWEST_LIMIT
from alight.tasks.swarm.scenarios import FLIGHT_SECONDS, KEYS, Flight, plan_flight
from alight.worlds.room import Room, pillar_room
from alight.worlds.world import Box, Cylinder, Obstacle

MOST_PRISMS = 64
X, Y, HALF_X, HALF_Y, RADIUS = range(5)
"""A prism's columns. In training each is as high as the room, and not turned: the drones are."""
LAYOUT = np.dtype(
    [
        ("first_drone", np.int64),
        ("seconds", np.float32),
        ("ceiling", np.float32),
        ("speed_limit", np.float32),
        ("prism_count", np.int32),
        ("prisms", np.float32, (MOST_PRISMS, 5)),
    ],
    align=True,
)
_SCENARIO_SHARES = {
    "own": 0.52,
    "shared": 0.1,
    "swap": 0.08,
    "versus": 0.18,
    **dict.fromkeys(("moving", "formation", "lissajous", "bezier"), 0.03),
}
_DENSEST = 0.85
_LAYOUTS_PER_BLOCK = 300


class Curriculum(NamedTuple):
    layouts: Array
    """LAYOUT records."""
    starts: Array
    """(all layouts' drones, 4)."""
    goals: Array
    """(all layouts' drones, KEYS, 3)."""


class CurriculumBuilder:
    """The given `flights`, or generated ones from easy to hard. Blocks with equally many drones
    share their layouts, and it tells each block which. Harder ones are made as they are opened,
    so that training starts soon."""

    def __init__(
        self, blocks: Array, flights: Sequence[Flight], top_speed: float, rng: Generator
    ) -> None:
        self._top_speed, self._rng = top_speed, rng
        counts, difficulty = list[int](), list[float]()
        for drones, sharing in zip(*np.unique(blocks["count"], return_counts=True), strict=True):
            layouts, own = len(flights) or _LAYOUTS_PER_BLOCK * sharing, blocks["count"] == drones
            blocks["first_layout"][own], blocks["layouts"][own] = len(counts), layouts
            counts += [int(drones)] * layouts
            difficulty += np.linspace(0, 1, layouts).tolist()
        starts, goals = np.zeros((sum(counts), 4), f32), np.zeros((sum(counts), KEYS, 3), f32)
        self._curriculum = Curriculum(np.zeros(len(counts), LAYOUT), starts, goals)
        self._curriculum.layouts["first_drone"] = np.cumsum(counts) - counts
        coming = zip(difficulty, counts, range(len(counts)), strict=True)
        self._coming = [] if flights else sorted(coming, reverse=True)
        for number, flight in enumerate(flights):
            self._enter(number, flight)

    def open_at(self, level: float) -> Curriculum:
        """Its layouts that are harder than `level` may still be blank."""
        while self._coming and self._coming[-1][0] <= level + 1e-9:
            difficulty, drones, number = self._coming.pop()
            self._enter(number, training_flight(drones, difficulty, self._top_speed, self._rng))
        return self._curriculum

    def _enter(self, number: int, flight: Flight) -> None:
        layout = self._curriculum.layouts[number]
        prisms = Airspace.of(flight.room).prisms[:, [0, 1, 4, 5, 6]]
        layout["prisms"][: len(prisms)], layout["prism_count"] = prisms, len(prisms)
        layout["ceiling"], layout["speed_limit"] = flight.room.height, flight.room.speed_limit
        layout["seconds"] = _worthwhile_seconds(flight)
        own = slice(layout["first_drone"], layout["first_drone"] + len(flight.starts))
        self._curriculum.starts[own] = flight.starts
        self._curriculum.goals[own] = flight.goals.swapaxes(0, 1)


def training_flight(drones: int, difficulty: float, top_speed: float, rng: Generator) -> Flight:
    """`difficulty` runs from 0, an empty room, to 1, the densest."""
    scenario = rng.choice(list(_SCENARIO_SHARES), p=list(_SCENARIO_SHARES.values()))
    density = _DENSEST * min(max(1.3 * difficulty - 0.1, 0.0), 1.0) * rng.uniform(0.9, 1.0)
    density *= 1.0 if scenario in ("own", "shared") else 0.4
    while True:
        # Small rooms make the crowds of many drones out of few.
        sides = rng.integers(4 + drones // 16, 9, 2).tolist()
        height = rng.choice([2.0, 2.5, 3.0, 4.0, 10.0], p=[0.2, 0.1, 0.1, 0.2, 0.4])
        room = pillar_room((sides[0], sides[1], height), density, rng)
        if rng.random() < 0.3:
            room = _furnished(room, rng)
        speeds = rng.uniform(SLOWEST_LIMIT, top_speed), 0.75 * top_speed
        speed = rng.choice(speeds, p=[0.35, 0.65])
        try:
            flight = plan_flight(scenario, replace(room, speed_limit=speed), drones, rng)
        except AlightError:
            density *= 0.8
            continue
        is_head_on = scenario == "own" and drones > 1 and rng.random() < 0.4
        return _head_on(flight) if is_head_on else flight


def _head_on(flight: Flight) -> Flight:
    """Drones swap their starts in pairs. By chance, two would hardly ever meet so squarely."""
    return replace(flight, goals=np.broadcast_to(flight.starts[::-1, :3], flight.goals.shape))


def _furnished(room: Room, rng: Generator) -> Room:
    """With fewer obstacles, of all sizes and off the grid."""
    obstacles: list[Obstacle] = []
    for pillar in room.obstacles[: math.ceil(0.6 * len(room.obstacles))]:
        x, y = rng.normal(pillar[:2], 0.15)
        if rng.random() < 0.5:
            obstacles.append(Cylinder(x, y, rng.uniform(0.02, 0.4), 0.0, room.height))
        else:
            length, width = rng.uniform(0.05, 0.8, 2)
            obstacles.append(Box(x, y, 0.0, length, width, 0.0, room.height))
    return replace(room, obstacles=tuple(obstacles), free_cells=None)


def _worthwhile_seconds(flight: Flight) -> float:
    """Little is learned from hovering on at a goal that stays."""
    if (flight.goals != flight.goals[0]).any():
        return FLIGHT_SECONDS
    farthest = np.linalg.norm(flight.goals[0] - flight.starts[:, :3], axis=1).max()
    settling = 5.0 if flight.shares_goal else 2.0
    travel = float(farthest) / min(0.9, 0.8 * flight.room.speed_limit)
    return min(settling + travel, FLIGHT_SECONDS)
