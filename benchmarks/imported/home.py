"""The example's policy at home in ir-sim, and the same courses for alight's plants."""

import math
import runpy
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import yaml

from alight.errors import AlightError
from alight.evaluation.episodes import Result
from alight.evaluation.results import Outcome
from alight.geometry import Pose
from alight.ground.courses import Course
from alight.util.progress import tracked
from alight.worlds.world import WALL_HEIGHT, Box, Cylinder, World, sides_of
from alight_families.ground.episodes import GroundEpisodes

EXAMPLE = Path(__file__).parents[2] / "examples/ir_sim"
_FIRST_SEED = 1000  # Training has the first few.
_WALL = 0.06


@dataclass
class GivenCourses(GroundEpisodes):
    courses: Sequence[Course] = ()

    def draw(self, index: int) -> Course:
        return self.courses[index]


def at_home(
    model: Path, radius: float, count: int, scratch: Path
) -> tuple[list[Course], list[Result]]:
    """With a robot of that radius. No part of alight is between ir-sim and the model."""
    described = yaml.safe_load((EXAMPLE / "world.yaml").read_text())
    described["robot"][0]["shape"]["radius"] = radius
    (world := scratch / "world.yaml").write_text(yaml.safe_dump(described))
    environment, session = _example()["Navigation"](world), onnxruntime.InferenceSession(model)
    courses, results = [], []
    for seed in tracked("scoring in ir-sim", range(_FIRST_SEED, _FIRST_SEED + count)):
        seen, _ = environment.reset(seed=seed)
        courses.append(course := _course_of(environment, f"home-{seed}"))
        is_over = is_late = False
        while not (is_over or is_late):
            ((action,),) = session.run(None, {session.get_inputs()[0].name: seen[None]})
            seen, _, is_over, is_late, info = environment.step(action.clip(-1, 1))
        failure: Outcome = "collision" if is_over else "timeout"
        seconds = course.time_limit - environment.seconds_left
        results.append(Result(["success" if info["is_success"] else failure], seconds))
    return courses, results


@cache
def _example() -> dict[str, Any]:
    if not (find_spec("irsim") and find_spec("stable_baselines3")):
        raise AlightError("this needs ir-sim. Run `pip install ir-sim stable-baselines3`")
    with redirect_stdout(sys.stderr):  # ir-sim prints which windows it cannot open.
        return runpy.run_path(str(EXAMPLE / "train.py"))


def _course_of(environment: Any, name: str) -> Course:
    """ir-sim's walls are lines, so these have their inner faces there."""
    robot, (walls, *others) = environment.sim.robot, environment.sim.obstacle_list
    left, bottom, right, top = walls.geometry.bounds
    outer = Box(
        (left + right) / 2, (bottom + top) / 2, 0, right - left + _WALL, top - bottom + _WALL
    )
    obstacles: list[Box | Cylinder] = [*sides_of(outer.outline(), _WALL, 0, WALL_HEIGHT)]
    for each in others:
        x, y, yaw = each.state[:3, 0].tolist()
        is_round = each.shape == "circle"
        obstacles.append(
            Cylinder(x, y, each.radius) if is_round else Box(x, y, yaw, each.length, each.width)
        )
    bounds = left - _WALL, bottom - _WALL, right + _WALL, top + _WALL
    start, goal = Pose(*robot.state[:3, 0].tolist()), np.array(robot.goal[:2, 0])
    length = math.dist(start[:2], goal)
    world = World(name, bounds, tuple(obstacles))
    return Course(world, start, goal, length, environment.seconds_left)
