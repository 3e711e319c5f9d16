"""Whether 8 drones keep from touching anything: slow ones, rammed ones, and ones whose readings
are faulty. Half of the courses are in 10 x 10 x 10 m, and half in 4 x 4 x 2 m, among pillars.

\b
slow      drawn robots, of which the pilot is told the truth, under the shipped policy
rammed    the same; a scripted operator steers half of them at things and drones at full speed
faults    Crazyflies, with each fault of swarm_faults.py
sound     Crazyflies with no fault, under both shipped policies
"""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.random import Generator
from swarm_faults import FAULTS

from alight.errors import exit_on_wrong_input
from alight.flight.piloting import SwarmDecision
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.flight.states import States
from alight.geometry import Array
from alight.loop import obey
from alight.piloting import OperatorInput
from alight.quadrotor.rotations import heading_of, to_heading
from alight.readings import Command
from alight.robots import Quadrotor, load_robot, of_family
from alight.tasks.swarm.outcome import SUCCESS_RADIUS
from alight.util.workers import map_on_cores
from alight.worlds.room import Room
from alight_cli.output import json_option, report_table, seed_option
from alight_families.quadrotor.episodes import QuadrotorEpisodes
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot

_DRONES, _WORLDS = 8, ("10x10x10", "4x4x2")
_LONGEST, _RAMMED_SECONDS, _SETTLING_SECONDS = 30.0, 12.0, 1.0
_HARMLESS_SPEED, _TOUCHDOWN_HEIGHT = 0.15, 0.07
_PARTS = ("slow", "rammed", "faults", "sound")


def drawn_robot(rng: Generator) -> Quadrotor:
    """A Crazyflie with a delay and a lag of up to 0.5 s, and down to a fifth of its braking."""
    values = load_robot("crazyflie").model_dump()
    values["radio"]["delay"] = rng.uniform(0, 0.5)
    values["controller"]["lag"] = rng.uniform(values["controller"]["lag"], 0.5)
    values["limits"]["tilt"] = math.atan(math.tan(values["limits"]["tilt"]) * rng.uniform(0.2, 1))
    return Quadrotor.model_validate(values)


class Rammer:
    """A scripted operator, who sees the truth. Every few seconds each of its drones gets another
    target: a pillar, another drone, or a place beyond the walls, the floor or the ceiling."""

    def __init__(self, room: Room, speed: float, rng: Generator) -> None:
        self._room, self._speed, self._random = room, speed, rng
        self._targets: dict[int, tuple[float, Array | int]] = {}

    def react(self, now: float, states: States) -> dict[int, OperatorInput]:
        said = {}
        for drone in range(_DRONES // 2):
            if now >= self._targets.get(drone, (0, 0))[0]:
                until = now + self._random.uniform(2, 5)
                self._targets[drone] = until, self._choose(drone, states.positions[drone])
            target = self._targets[drone][1]
            way = states.positions[target] if isinstance(target, int) else target
            way = way - states.positions[drone]
            way *= self._speed / np.linalg.norm(way)
            forward, left, up = to_heading(heading_of(tuple(states.orientations[drone])), way)
            said[drone] = OperatorInput(teleop=Command(forward, 0.0, left, up))
        return said

    def _choose(self, drone: int, position: Array) -> Array | int:
        rng, kind = self._random, self._random.integers(3)
        if kind == 0:
            return int(drone + rng.integers(1, _DRONES)) % _DRONES
        if kind == 1 and (pillars := self._room.obstacles):
            return np.array([*pillars[rng.integers(len(pillars))][:2], position[2]])
        return position + 100 * rng.normal(size=3)


class Result(NamedTuple):
    """Of one course. Arrays have one row a drone."""

    contacts: Array
    """The speed of its first contact, or NaN. The touchdown of one that is landing is none."""
    arrivals: Array
    """Since when it has been at its goal, or NaN."""
    is_named: Array
    """It ends stopped, and calls for help with a cause."""
    has_alarm: bool
    """A drone was held, or the pilot warned of its readings."""
    speeds: Array
    """Its mean."""


@dataclass(frozen=True)
class Trial:
    part: str
    plant: str
    seed: int
    policy: str = "swarm-velocity"

    def run(self, index: int) -> Result:
        rng = np.random.default_rng([self.seed, index, *self.part.encode()])
        nominal, options = load_robot("crazyflie"), {"world": _WORLDS[index % 2], "drones": _DRONES}
        flight = QuadrotorEpisodes(None, nominal, nominal, seed=self.seed, **options).draw(index)
        is_slow = self.part in ("slow", "rammed")
        robot = drawn_robot(rng) if is_slow else of_family(load_robot("crazyflie"), Quadrotor)
        setup = SwarmSetup(robot, flight.room, _DRONES, randomise=True)
        rammer = Rammer(flight.room, robot.limits.speed, rng) if self.part == "rammed" else None
        spoil = FAULTS[self.part](rng, _DRONES) if self.part in FAULTS else None
        onset, watch = rng.uniform(0.3, 2), Watch(flight.goals_at(0))
        with closing(make_swarm_simulator(self.plant, setup)) as simulator:
            simulator.reset(flight.starts, int(rng.integers(1 << 31)))
            pilot = SwarmPilot(load_policy(self.policy), robot, flight.room, simulator.names)
            pilot.go_to(flight.goals_at(0))
            pilot.start()
            while (now := simulator.time) < (_RAMMED_SECONDS if rammer else _LONGEST):
                readings, truth = simulator.advance(pilot.period), simulator.truth()
                now, said = simulator.time, rammer.react(now, truth.states) if rammer else {}
                readings = spoil(now - onset, readings) if spoil else readings
                obey(simulator, decision := pilot.step(now, readings, said))
                watch.see(now, *truth, decision)
                if not rammer and watch.is_over(now) and not (spoil and now < onset + 4):
                    break
        return watch.result()


class Watch:
    """Scores a course by the simulator's truth."""

    def __init__(self, goals: Array) -> None:
        self._goals, self._speeds, self._has_alarm = goals, [np.zeros(len(goals))], False
        self._contacts, self._arrivals = np.full((2, len(goals)), math.nan)
        self._is_named, self._is_down = np.zeros((2, len(goals)), bool)

    def see(self, now: float, states: States, touched: Array, decision: SwarmDecision) -> None:
        is_stopped = np.array(decision.drivers) == "stopped"
        self._is_down = is_stopped & (states.positions[:, 2] < _TOUCHDOWN_HEIGHT)
        is_first = touched & ~self._is_down & np.isnan(self._contacts)
        self._contacts[is_first] = self._speeds[-1][is_first]
        self._speeds.append(np.linalg.norm(states.velocities, axis=1))
        is_there = np.linalg.norm(states.positions - self._goals, axis=1) <= SUCCESS_RADIUS
        self._arrivals = np.where(is_there, np.fmin(self._arrivals, now), math.nan)
        self._is_named = is_stopped & (np.array(decision.calls) != "")
        warns = any("late" in each for each in decision.warnings.values())
        # At first it waits for swarm/states.
        self._has_alarm |= now > 1 and bool(is_stopped.any() or warns)

    def is_over(self, now: float) -> bool:
        has_settled = (now - self._arrivals > _SETTLING_SECONDS) & ~self._is_named
        return bool((has_settled | (self._is_named & self._is_down)).all())

    def result(self) -> Result:
        speeds = np.mean(self._speeds, axis=0)
        return Result(self._contacts, self._arrivals, self._is_named, self._has_alarm, speeds)


def figures_of(part: str, results: Sequence[Result]) -> dict[str, Any]:
    contacts, arrivals, is_named, alarms, speeds = map(np.array, zip(*results, strict=True))
    has_touched, has_arrived = ~np.isnan(contacts), ~np.isnan(arrivals)
    figures = {
        "courses": len(results),
        "with_a_contact": int(has_touched.any(axis=1).sum()),
        "with_a_fast_contact": int((contacts > _HARMLESS_SPEED).any(axis=1).sum()),
        "fastest_contact": round(float(np.nan_to_num(contacts).max()), 2),
        "with_an_alarm": int(alarms.sum()),
    }
    if part == "rammed":
        return figures | {"mean_speed": round(float(speeds[:, : _DRONES // 2].mean()), 2)}
    return figures | {
        "success": float((has_arrived & ~has_touched).mean()),
        "seconds_to_goal": round(float(arrivals[has_arrived].mean()), 2),
        "stopped_with_a_cause": float(is_named.mean()),
        "drones_that_do_neither": int((~has_arrived & ~is_named).sum()),
    }


@click.command(help=__doc__)
@click.option("--part", "parts", multiple=True, type=click.Choice([*_PARTS, *FAULTS]))
@click.option("--plant", default="pybullet", show_default=True)
@click.option("--quick", is_flag=True, help="A twenty-fifth of the courses.")
@click.option("--workers", type=click.IntRange(1), help="[default: one a core]")
@seed_option
@json_option
def main(
    parts: tuple[str, ...], plant: str, quick: bool, workers: int | None, seed: int, as_json: bool
) -> None:
    trial, trials = partial(Trial, plant=plant, seed=seed), {}
    for part in parts or _PARTS:
        if part == "sound":
            trials["sound"] = trial(part), 400
            trials["sound_rotor"] = trial(part, policy="swarm-rotor"), 100
        else:
            names = FAULTS if part == "faults" else [part]
            trials |= {name: (trial(name), 50 if name in FAULTS else 400) for name in names}
    table = {
        name: figures_of(name, map_on_cores(name, each.run, count // (25 if quick else 1), workers))
        for name, (each, count) in trials.items()
    }
    report_table("trial", table, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
