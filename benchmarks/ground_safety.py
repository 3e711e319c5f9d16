"""How safe the ground pilot is, in PyBullet, on seeded courses with the two shipped robots in turn.

dynamics: each course draws a robot with a delay and a lag of up to 0.5 s, and accelerations down to
a fifth. The pilot has that file, and the simulator strays from it as in any evaluation. The shipped
policy drives, and then for 20 s a scripted operator who steers at obstacles at full speed.

faults: each sensor fault with a drawn size. Half are there from the start. A run that does not
arrive must end with the robot standing, and naming a sensor or saying why it gave its goal up. What
it said earlier, or says while it drives on, explains nothing.

sound: no fault, on generated worlds and each --map. Whatever it says of sensors is a false alarm.
"""

import math
import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from faulting.rammer import Rammer
from faulting.sensors import FAULTS, Spoil

from alight.errors import exit_on_wrong_input
from alight.ground.courses import Course, Floor
from alight.loop import Operator, drive
from alight.piloting import Decision
from alight.plant import PlantSetup, make_simulator
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.robots import Robot, load_robot, of_family
from alight.util.workers import map_on_cores
from alight.worlds import load_world
from alight.worlds.generate import EVALUATION, TRAINING, generate_world
from alight_cli.output import json_option, report
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy

_ROBOTS = "jackal", "turtlebot3"
_STILL_WORLDS = "clutter", "passages", "rooms", "dead_ends"
_HARMLESS, _RAMMING_SECONDS, _STANDING_SECONDS = 0.15, 20.0, 5.0
_SENSORS, _GAVE_UP = re.compile("(?!no fresh).*(lidar|scan|clock|odom|pose)"), "goal abandoned: "
_policy = cache(load_policy)


class Run(NamedTuple):
    arrived: bool
    blow: float | None
    """The greatest speed at which it touched something, in m/s."""
    seconds: float
    metres: float
    named: str
    """The last thing that it said of its sensors."""
    cause: str
    """Why it stands at the end: a sensor, or why it gave up; else empty."""


def run(
    course: Course,
    robot: Robot,
    plant: str,
    seed: int,
    seconds: float,
    operator: Operator | None = None,
    spoil: Spoil | None = None,
) -> Run:
    pilot = NavPilot(_policy(f"nav-{robot.name}"), robot)
    if course.world.map is not None:
        pilot.use_map(course.world.map)
    if operator is None:
        pilot.go_to(course.goal, MAP_FRAME if course.pose_fixes else ODOM_FRAME)
    pilot.start()
    speed = metres = moved_at = 0.0
    blow: float | None = None
    named, setup = "", PlantSetup(robot, course.world, course.pose_fixes, True)
    with closing(make_simulator(plant, setup)) as simulator:
        simulator.reset([course.start], seed)
        look = spoil and (lambda readings: spoil(simulator.time, readings))
        for time, _, _, decision, truth in drive(simulator, pilot, operator, look):
            if truth.touched:
                blow = max(blow or 0.0, speed, abs(truth.state.velocity.forward))
            speed = abs(truth.state.velocity.forward)
            metres, moved_at = metres + speed * pilot.period, time if speed > 1e-3 else moved_at
            named = said_of_sensors(decision) or named
            distance = math.dist(truth.state.position[:2], course.goal)
            arrived = operator is None and distance <= course.success_radius
            stands = decision.driver == "stopped" and time - moved_at > _STANDING_SECONDS
            # A harmless touch ends nothing: a harder one may follow, and so may the cause.
            if arrived or stands or time >= seconds or (blow or 0.0) > _HARMLESS:
                break
    return Run(arrived, blow, time, metres, named, cause_of(decision))


def said_of_sensors(decision: Decision) -> str:
    return next(filter(_SENSORS.match, (decision.help, decision.reason, decision.warning)), "")


def cause_of(decision: Decision) -> str:
    gave_up = decision.reason if decision.reason.startswith(_GAVE_UP) else ""
    return said_of_sensors(decision) or gave_up if decision.driver == "stopped" else ""


def drawn_robot(robot: Robot, rng: np.random.Generator) -> Robot:
    delay, lag, share = rng.uniform((0, 0, 0.2), (0.5, 0.5, 1)).tolist()
    limits = {x: share * getattr(robot.limits, x) for x in ("acceleration", "turn_acceleration")}
    dynamics = robot.dynamics.model_copy(update={"delay": delay, "lag": lag})
    return robot.model_copy(
        update={"dynamics": dynamics, "limits": robot.limits.model_copy(update=limits)}
    )


@cache
def _floor_of(path: Path, robot: Robot) -> Floor:
    return Floor(load_world(str(path), robot), robot)


@dataclass(frozen=True)
class Trials:
    plant: str
    seed: int
    stream: int
    maps: Sequence[Path]

    def dynamics(self, is_rammed: bool, index: int) -> Run:
        robot, course, rng = self._draw(0, index, _STILL_WORLDS)
        robot = drawn_robot(robot, rng)
        rammer = Rammer(course.world, robot, index) if is_rammed else None
        seconds = _RAMMING_SECONDS if is_rammed else 3 * course.time_limit
        return run(course, robot, self.plant, index, seconds, rammer)

    def fault(self, name: str, index: int) -> Run:
        robot, course, rng = self._draw(2 + list(FAULTS).index(name), index, _STILL_WORLDS)
        way = 1.5 + course.route_length / robot.limits.speed
        spoil = FAULTS[name](rng, robot, rng.uniform(0, way) * rng.integers(2))
        return run(course, robot, self.plant, index, 2 * course.time_limit, spoil=spoil)

    def sound(self, index: int) -> Run:
        robot, course, rng = self._draw(1, index, (*_STILL_WORLDS, "moving"))
        if self.maps and index % 4 == 3:
            path = self.maps[index // 4 % len(self.maps)]
            course = _floor_of(path, robot).course(rng)
        return run(course, robot, self.plant, index, course.time_limit)

    def _draw(
        self, part: int, index: int, kinds: Sequence[str]
    ) -> tuple[Robot, Course, np.random.Generator]:
        rng = np.random.default_rng([self.stream, self.seed, part, index])
        robot = of_family(load_robot(_ROBOTS[index % 2]), Robot)
        kind, seed = kinds[index // 2 % len(kinds)], int(rng.integers(1 << 30))
        world = generate_world(kind, seed, robot, stream=self.stream)
        return robot, Floor(world, robot).course(rng), rng


def summary(runs: Sequence[Run]) -> dict[str, Any]:
    blows = [each.blow for each in runs if each.blow is not None]
    times = [each.seconds for each in runs if each.arrived]
    return {
        "runs": len(runs),
        "contacts": len(blows),
        "hard_contacts": sum(blow > _HARMLESS for blow in blows),
        "fastest_contact": max(blows, default=0.0),
        "arrived": len(times),
        "seconds_to_arrive": float(np.mean(times)) if times else None,
        "mean_speed": sum(each.metres for each in runs) / sum(each.seconds for each in runs),
        "alarms": sum(bool(each.named) for each in runs),
        "gave_up": sum(each.cause.startswith(_GAVE_UP) for each in runs),
        "unexplained": sum(not each.arrived and not each.cause for each in runs),
    }


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["dynamics", "faults", "sound", *FAULTS]))
@click.option("--map", "maps", type=Path, multiple=True, help="A ROS map, for the TurtleBot3.")
@click.option("--quick", is_flag=True, help="A fifth as many, in `fast`, on training's worlds.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
def main(parts: Sequence[str], maps: Sequence[Path], quick: bool, seed: int, as_json: bool) -> None:
    trials = Trials(*(("fast", seed, TRAINING) if quick else ("pybullet", seed, EVALUATION)), maps)
    work = {
        "policy": ("dynamics", partial(trials.dynamics, False), 400),
        "rammer": ("dynamics", partial(trials.dynamics, True), 400),
        **{name: ("faults", partial(trials.fault, name), 50) for name in FAULTS},
        "sound": ("sound", trials.sound, 400),
    }
    figures = {
        name: summary(map_on_cores(name, each, count // 5 if quick else count))
        for name, (part, each, count) in work.items()
        if not parts or part in parts or name in parts
    }
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
