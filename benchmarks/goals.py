"""How a ground robot's goals end, in PyBullet, on seeded courses with each shipped robot in turn.

headings: each goal has a drawn heading. It is met if the robot, untouched and in a course's time
and 10 s more, reports it reached and comes to rest within 0.15 m and 0.2 rad of it, by the truth.

exploring: the pilot's only map is that of a stand-in for SLAM, which is graded and grows. Once on
the way the map frame jumps, as on a loop closure. A course has three times its usual time.

enclosed: the same, with a wall all round the goal. The pilot must give it up.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import click
import numpy as np
from mapper import Mapper

from alight.errors import exit_on_wrong_input
from alight.evaluation.figures import wilson_interval
from alight.geometry import Pose
from alight.ground.courses import Course, Floor
from alight.ground.routes.occupancy import occupancy_of
from alight.loop import Moment, drive
from alight.plant import PlantSetup, make_simulator
from alight.readings import MAP_FRAME, Readings
from alight.robots import Robot, load_robot, of_family
from alight.util.workers import map_on_cores
from alight.worlds import Box
from alight.worlds.generate import EVALUATION, TRAINING, generate_world
from alight_cli.output import json_option, report
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy, shipped_names

_WORLDS = "clutter", "passages", "rooms", "dead_ends"
_ROBOTS = sorted(x.removeprefix("nav-") for x in shipped_names() if x.startswith("nav-"))
_METRES, _RADIANS, _TURNING_SECONDS, _RESTING_SECONDS = 0.15, 0.2, 10.0, 1.0
_PEN, _MOST_SECONDS = 0.4, 1200.0
_policy = cache(load_policy)


class Run(NamedTuple):
    is_met: bool
    touched: bool
    seconds: float
    metres: float
    radians: float = 0.0


class Slam:
    """It keeps a pilot's map, and jumps the map's frame by `shift` at `jumps_at` seconds."""

    def __init__(self, robot: Robot, start: Pose, shift: Pose, jumps_at: float) -> None:
        self.map_from_world, self._shift, self._jumps_at = Pose(), shift, jumps_at
        self._mapper, self._steps = Mapper(robot, start), 0

    def move_fix(self, readings: Readings) -> None:
        if (fix := readings.pose) is not None:
            readings.pose = replace(fix, pose=self.map_from_world.compose(fix.pose))

    def watch(self, moment: Moment, pilot: NavPilot) -> None:
        if moment.readings.scan is not None:
            self._mapper.add(moment.readings.scan, moment.truth.state.pose)
        if moment.time >= self._jumps_at:
            self.map_from_world = self._shift
        self._steps += 1
        if self._steps % 20 == 5:
            grids = occupancy_of(self._mapper.message())
            moved = (replace(x, origin=self.map_from_world.compose(x.origin)) for x in grids)
            pilot.behaviour.navigator.use_map(*moved)


@dataclass(frozen=True)
class Trials:
    plant: str
    seed: int
    stream: int

    def headings(self, index: int) -> Run:
        robot, course, rng = self._draw(0, index)
        goal = Pose(*course.goal.tolist(), rng.uniform(-math.pi, math.pi))
        limit = course.time_limit + _TURNING_SECONDS
        event, run = self._play(robot, course, index, limit, goal, None)
        is_there = run.metres <= _METRES and run.radians <= _RADIANS
        return run._replace(is_met=event == "reached" and is_there and not run.touched)

    def exploring(self, index: int) -> Run:
        robot, course, rng = self._draw(1, index)
        # The frame turns about the goal and moves a little, so that the goal stays on open floor.
        about, yaw = Pose(*course.goal.tolist()), rng.uniform(-0.15, 0.15)
        shift = about.compose(Pose(*rng.uniform(-0.05, 0.05, 2), yaw)).compose(about.inverse())
        way = course.route_length / robot.limits.speed
        slam = Slam(robot, course.start, shift, rng.uniform(1, 1 + way))
        event, run = self._play(robot, course, index, 3 * course.time_limit, None, slam)
        return run._replace(is_met=event == "reached" and not run.touched)

    def enclosed(self, index: int) -> Run:
        robot, course, _ = self._draw(2, index)
        sides = (
            Pose(*course.goal.tolist(), x).compose(Pose(_PEN)) for x in np.arange(4) * np.pi / 2
        )
        pen = tuple(Box(*side, 0.08, 2 * _PEN + 0.08) for side in sides)
        course = replace(
            course, world=replace(course.world, obstacles=(*course.world.obstacles, *pen))
        )
        slam = Slam(robot, course.start, Pose(), math.inf)
        event, run = self._play(robot, course, index, _MOST_SECONDS, None, slam)
        return run._replace(is_met=event == "abandoned" and not run.touched)

    def _play(
        self, robot: Robot, course: Course, seed: int, limit: float, goal: Pose | None, slam: Any
    ) -> tuple[str | None, Run]:
        pilot = NavPilot(_policy(f"nav-{robot.name}"), robot)
        pilot.go_to(course.goal, MAP_FRAME, goal and goal.yaw)
        pilot.start()
        event, seconds, touched = None, limit, False
        for moment in self._moments(robot, course, seed, pilot, slam):
            touched |= moment.truth.touched
            if moment.decision.event and moment.time <= limit:
                event, seconds = moment.decision.event, moment.time
            if moment.time >= seconds + _RESTING_SECONDS:
                break
        x, y, yaw = (goal or Pose(*course.goal)).inverse().compose(moment.truth.state.pose)
        return event, Run(False, touched, seconds, math.hypot(x, y), abs(yaw) * bool(goal))

    def _moments(
        self, robot: Robot, course: Course, seed: int, pilot: NavPilot, slam: Slam | None
    ) -> Iterator[Moment]:
        setup = PlantSetup(robot, course.world, True, True)
        with closing(make_simulator(self.plant, setup)) as simulator:
            simulator.reset([course.start], seed)
            for moment in drive(simulator, pilot, None, slam and slam.move_fix):
                if slam is not None:
                    slam.watch(moment, pilot)
                yield moment

    def _draw(self, part: int, index: int) -> tuple[Robot, Course, np.random.Generator]:
        rng = np.random.default_rng([self.stream, self.seed, part, index])
        robot = of_family(load_robot(_ROBOTS[index % len(_ROBOTS)]), Robot)
        kind, seed = _WORLDS[index // len(_ROBOTS) % len(_WORLDS)], int(rng.integers(1 << 30))
        world = generate_world(kind, seed, robot, stream=self.stream)
        return robot, Floor(world, robot).course(rng), rng


def summary(runs: Sequence[Run]) -> dict[str, Any]:
    met = [each for each in runs if each.is_met]
    _, _, seconds, metres, radians = np.reshape(met, (-1, 5)).T
    return {
        "runs": len(runs),
        "met": len(met) / len(runs),
        "met_interval": wilson_interval(len(met), len(runs)),
        "contacts": sum(each.touched for each in runs),
        "median_seconds": float(np.median(seconds)),
        "most_seconds": float(seconds.max(initial=0)),
        "median_metres": float(np.median(metres)),
        "median_radians": float(np.median(radians)),
    }


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["headings", "exploring", "enclosed"]))
@click.option("--quick", is_flag=True, help="A fifth as many, in `fast`, on training's worlds.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@json_option
def main(parts: Sequence[str], quick: bool, seed: int, as_json: bool) -> None:
    trials = Trials(*(("fast", seed, TRAINING) if quick else ("pybullet", seed, EVALUATION)))
    figures = {
        name: summary(map_on_cores(name, getattr(trials, name), count // 5 if quick else count))
        for name, count in {"headings": 200, "exploring": 200, "enclosed": 50}.items()
        if not parts or name in parts
    }
    report(figures, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
