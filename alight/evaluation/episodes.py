"""Driving courses, on all cores."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from alight.ground.courses import Course, Courses
from alight.loop import Moment, drive
from alight.plant import PlantSetup, Simulator, make_simulator
from alight.readings import MAP_FRAME, ODOM_FRAME
from alight.robots import Robot
from alight.tasks.nav.outcome import Outcome
from alight.util.workers import map_on_cores

Made = TypeVar("Made")

_GOAL_ENDINGS, _AT_REST = ("goal reached", "goal abandoned"), 1e-3


class Result(NamedTuple):
    outcome: Outcome
    seconds: float
    route_length: float


@dataclass(frozen=True)
class Evaluation:
    courses: Courses
    plant: str
    robot: Robot
    """The simulated one, from whose ranges each episode draws."""
    make_pilot: Callable[[], Any]
    seed: int = 0
    window: bool = False


class Judge:
    """Drives an evaluation's courses in this process, keeping a simulator while its world lasts."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self._loaded: tuple[Course, Simulator] | None = None

    def run(self, index: int, watch: Callable[[Course, Moment], None] | None = None) -> Result:
        course, pilot = self._evaluation.courses[index], self._evaluation.make_pilot()
        simulator = self._simulator_for(course)
        seed = np.random.SeedSequence([self._evaluation.seed, index]).generate_state(1)[0]
        simulator.reset([course.start], int(seed))
        if course.world.map is not None:
            pilot.use_map(course.world.map)
        pilot.go_to(course.goal, MAP_FRAME if course.pose_fixes else ODOM_FRAME)
        pilot.start()
        clock_start, is_waiting = 0.0, course.clock_starts_after > 0
        moments = drive(simulator, pilot)
        while True:
            moment = next(moments)
            if watch is not None:
                watch(course, moment)
            position = moment.truth.state.position[:2]
            if is_waiting and math.dist(position, course.start[:2]) > course.clock_starts_after:
                clock_start, is_waiting = moment.time, False
            seconds = moment.time - clock_start
            if moment.truth.touched:
                return Result("collision", seconds, course.route_length)
            if seconds >= course.time_limit:
                return Result("timeout", seconds, course.route_length)
            if math.dist(position, course.goal) <= course.success_radius:
                return Result("success", seconds, course.route_length)
            # A pilot with no goal left stands for good, and in Gazebo the wait takes minutes.
            if (
                moment.decision.reason in _GOAL_ENDINGS
                and max(map(abs, moment.truth.state.velocity)) < _AT_REST
            ):
                return Result("timeout", course.time_limit, course.route_length)

    def close(self) -> None:
        if self._loaded is not None:
            self._loaded[1].close()
            self._loaded = None

    def _simulator_for(self, course: Course) -> Simulator:
        if self._loaded is None or self._loaded[0].world is not course.world:
            self.close()
            evaluation = self._evaluation
            setup = PlantSetup(
                evaluation.robot, course.world, course.pose_fixes, True, evaluation.window
            )
            self._loaded = course, make_simulator(evaluation.plant, setup)
        return self._loaded[1]


def evaluate(evaluation: Evaluation, workers: int | None = None) -> list[Result]:
    """One result a course. With several workers, `make_pilot` must be a module's function or a
    partial of one."""
    with closing(Judge(evaluation)) as judge:
        return on_each_course(evaluation, judge.run, workers)


def on_each_course(
    evaluation: Evaluation, work: Callable[[int], Made], workers: int | None
) -> list[Made]:
    # Each Isaac Sim takes gigabytes of the one GPU's memory.
    workers = 1 if evaluation.window or evaluation.plant == "isaac" else workers
    return map_on_cores(f"evaluating in {evaluation.plant}", work, len(evaluation.courses), workers)
