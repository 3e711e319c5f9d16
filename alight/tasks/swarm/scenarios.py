"""The published scenarios: where each drone's goal is during a flight."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.tasks.swarm.formations import SHAPES, formation
from alight.tasks.swarm.places import CLEARANCE, STACKING, flying_heights, places_in
from alight.worlds.room import Room

FLIGHT_SECONDS, KEY_SECONDS = 15.0, 0.25
KEYS = round(FLIGHT_SECONDS / KEY_SECONDS) + 1
FASTEST_GOAL = 2.0
"""In m/s. A goal that moves faster has jumped."""
_TIMES = np.arange(KEYS) * KEY_SECONDS
_FARTHEST_JUMP = 4.0


@dataclass(frozen=True)
class Flight:
    """One episode. Drones start level and at rest."""

    room: Room
    starts: Array
    """(drones, 4): x, y, z, yaw."""
    goals: Array
    """(KEYS, drones, 3), KEY_SECONDS apart."""
    shares_goal: bool

    def goals_at(self, seconds: float) -> Array:
        key, share = divmod(min(seconds, FLIGHT_SECONDS - 1e-9) / KEY_SECONDS, 1)
        before, after = self.goals[int(key) : int(key) + 2]
        glides = np.square(after - before).sum(axis=1) <= (FASTEST_GOAL * KEY_SECONDS) ** 2
        return before + (after - before) * (share * glides[:, None])


def _in_turn(stages: list[Array], rng: Generator) -> Array:
    """Three stages of 4 to 5 s, of which the last lasts to the end."""
    return np.array(stages)[np.searchsorted(np.cumsum(rng.uniform(4, 5, 2)), _TIMES)]


def _freed(room: Room, goals: Array) -> Array:
    """Goals (..., 3), moved out of the obstacles."""
    return Airspace.of(room).nearest_free(goals.reshape(-1, 3), CLEARANCE).reshape(goals.shape)


def _freed_apart(room: Room, goals: Array) -> Array:
    """A formation (..., drones, 3). Places that were pushed into one gap are stacked there."""
    goals, airspace = _freed(room, goals), Airspace.of(room)
    for drone in range(1, goals.shape[-2]):
        for lift in STACKING * np.array([0, 1, -1, 2, -2, 3, 4]):
            place = goals[..., drone, None, :] + (0, 0, lift)
            is_apart = np.linalg.norm(goals[..., :drone, :] - place, axis=-1).min() > CLEARANCE
            points = place.reshape(-1, 3)
            if is_apart and (lift == 0 or airspace.around(points).nearest.min() > 0.15):
                goals[..., drone, 2] += lift
                break
    return goals


def _centre_for(room: Room, places: Array, rng: Generator) -> Array:
    """Where places (..., 3) around the origin fit into the room, as well as they can."""
    reach = np.abs(places.reshape(-1, 3)).max(axis=0)
    low = np.array([*room.bounds[:2], 0]) + reach + 0.5
    high = np.array([*room.bounds[2:], min(room.height, 2 * reach[2] + 3.5)]) - reach - 0.5
    return (low + high) / 2 + rng.uniform(-0.5, 0.5, 3) * np.maximum(high - low, 0)


def _some_formation(room: Room, count: int, rng: Generator, growth: float = 1.0) -> Array:
    """One that fits the room when grown by that factor, or else the one that misses by least."""
    space = np.array(room.size) - 2 * CLEARANCE
    yaw = rng.uniform(0, math.tau)
    shapes = [formation(shape, count, yaw=yaw) for shape in rng.permutation(list(SHAPES))]
    return min(shapes, key=lambda places: max((growth * np.ptp(places, axis=0) / space).max(), 1))


def _moving(room: Room, count: int, rng: Generator) -> Array:
    """A formation that jumps to another place."""
    places = _some_formation(room, count, rng)
    centres = [_centre_for(room, places, rng)]
    for _ in range(2):
        centres.append(_within_a_jump(centres[-1], _centre_for(room, places, rng)))
    return _in_turn([_freed_apart(room, places + centre) for centre in centres], rng)


def _within_a_jump(start: Array, end: Array) -> Array:
    return start + (end - start) * _FARTHEST_JUMP / max(math.dist(start, end), _FARTHEST_JUMP)


def _formation(room: Room, count: int, rng: Generator) -> Array:
    """A formation that swells and shrinks."""
    places = _some_formation(room, count, rng, growth=1.6)
    sizes = 1.3 + 0.3 * np.sin(_TIMES * math.tau / rng.uniform(8, 14) + rng.uniform(0, math.tau))
    goals = sizes[:, None, None] * places
    return _freed_apart(room, goals + _centre_for(room, goals, rng))


def _swap(room: Room, count: int, rng: Generator) -> Array:
    """The drones of a formation swap their places."""
    places = _some_formation(room, count, rng)
    places = _freed_apart(room, places + _centre_for(room, places, rng))
    return _in_turn([rng.permutation(places) for _ in range(3)], rng)


def _versus(room: Room, count: int, rng: Generator) -> Array:
    """Two swarms swap their formations' places, and so fly through each other."""
    half = _some_formation(room, (count + 1) // 2, rng, growth=2.0)
    bearing = rng.uniform(0, math.tau)
    towards = np.array([math.cos(bearing), math.sin(bearing), 0.0])
    apart = towards * (np.ptp(half @ towards) / 2 + rng.uniform(0.4, 1.2))
    both = np.array([half + apart, half - apart])
    both = _freed_apart(room, both.reshape(-1, 3) + _centre_for(room, both, rng)).reshape(2, -1, 3)
    there, back = (sides.reshape(-1, 3)[:count] for sides in (both, both[::-1]))
    return _in_turn([there, back, there], rng)


def _lissajous(room: Room, count: int, rng: Generator) -> Array:
    length, width, height = room.size
    reach = np.minimum([length / 2 - 0.4, width / 2 - 0.4, height / 6], (1.5, 1, 0.4))
    pace = rng.uniform(0.15, 0.25) * min(room.speed_limit, 1.5)
    path = reach * np.sin(np.outer(_TIMES * pace, (1, 2, 2)) + rng.uniform(0, math.tau, 3))
    return _freed(room, path + _centre_for(room, path, rng))[:, None]


def _bezier(room: Room, count: int, rng: Generator) -> Array:
    """Three quadratic curves, each 5 s long, that join smoothly."""
    low, high = flying_heights(room)
    corners = np.array([(*room.bounds[:2], low), (*room.bounds[2:], high)])
    corners[:, :2] += [[0.4], [-0.4]]
    points = [rng.uniform(*corners)]
    for _ in range(4):
        stride = 2 * min(room.speed_limit, 1.5)
        points.append(np.clip(points[-1] + rng.uniform(-1, 1, 3) * stride, *corners))
    piece = np.minimum(_TIMES // 5, 2).astype(int)
    t, (a, b, c) = (_TIMES / 5 - piece)[:, None], (np.array(points)[piece + k] for k in range(3))
    path = (1 - t) ** 2 * (a + b) / 2 + 2 * t * (1 - t) * b + t**2 * (b + c) / 2
    return _freed(room, path)[:, None]


SCENARIOS: dict[str, Callable[[Room, int, Generator], Array]] = {
    "own": lambda room, count, rng: places_in(room, count, rng)[None],
    "shared": lambda room, count, rng: places_in(room, 1, rng)[None],
    "moving": _moving,
    "formation": _formation,
    "swap": _swap,
    "versus": _versus,
    "lissajous": _lissajous,
    "bezier": _bezier,
}
"""Each gives goals (KEYS or 1, drones or 1, 3)."""


def plan_flight(scenario: str, room: Room, count: int, rng: Generator) -> Flight:
    if scenario not in SCENARIOS:
        raise AlightError(f"unknown scenario '{scenario}': {suggest(scenario, SCENARIOS)}")
    starts = np.column_stack([places_in(room, count, rng), rng.uniform(-math.pi, math.pi, count)])
    goals = SCENARIOS[scenario](room, count, rng)
    return Flight(room, starts, np.broadcast_to(goals, (KEYS, count, 3)), goals.shape[1] < count)
