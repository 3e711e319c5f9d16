"""The BARN challenge's courses and score (Perille, Truong, Xiao and Stone, 2020)."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Pose, distances_along
from alight.ground.courses import Course
from alight.worlds.gazebo import read_gazebo_world

START, GOAL = Pose(-2.25, 3.0, 1.57), np.array([-2.25, 13.0])
_CELL, _FIRST_CELL = 0.15, (-4.575, 5.075)
_TOP_SPEED, _TIME_LIMIT = 2.0, 100.0


def barn_score(seconds: float, route_length: float) -> float:
    """Of a success: at most 0.5, within twice the optimal time."""
    optimal = route_length / _TOP_SPEED
    return optimal / min(max(seconds, 2 * optimal), 8 * optimal)


def barn_worlds(folder: Path) -> list[tuple[Path, float]]:
    """Each `world_N.world` below a folder, with the metres of its route."""
    numbered = {
        (int(match[1]), path)
        for pattern in ("world_*.world", "*/world_*.world")
        for path in folder.glob(pattern)
        if (match := re.fullmatch(r"world_(\d+)", path.stem))
    }
    if not numbered:
        raise AlightError(f"{folder} holds no world_N.world. Give the unpacked BARN folder")
    return [(path, _route_length(path, number)) for number, path in sorted(numbered)]


@lru_cache(1)  # The trials of a world then share its simulator.
def barn_course(path: Path, route_length: float) -> Course:
    """The pilot gets no map or pose."""
    rules: dict[str, Any] = {"success_radius": 1.0, "pose_fixes": False, "clock_starts_after": 0.1}
    return Course(read_gazebo_world(path), START, GOAL, route_length, _TIME_LIMIT, **rules)


def _route_length(world: Path, number: int) -> float:
    path = world.parent / "path_files" / f"path_{number}.npy"
    try:
        points = np.load(path, allow_pickle=False).reshape(-1, 2) * _CELL + _FIRST_CELL
    except (OSError, ValueError, EOFError) as error:
        raise AlightError(f"the score needs {path}, which is missing or damaged") from error
    return float(distances_along(np.vstack([START.position, points, GOAL]))[-1])
