"""The BARN challenge's courses and score (Perille, Truong, Xiao and Stone, 2020)."""

import re
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.geometry import Pose, distances_along
from alight.ground.courses import Course
from alight.worlds import World
from alight.worlds.gazebo import read_gazebo_world

START, GOAL = Pose(-2.25, 3.0, 1.57), np.array([-2.25, 13.0])
_CELL, _FIRST_CELL = 0.15, (-4.575, 5.075)
_TOP_SPEED = 2.0


def barn_score(seconds: float, route_length: float) -> float:
    """Of a success: at most 0.5, within twice the optimal time."""
    optimal = route_length / _TOP_SPEED
    return optimal / min(max(seconds, 2 * optimal), 8 * optimal)


class BarnCourses:
    """Each `world_N.world` below a folder, `trials` times over. The pilot gets no map or pose."""

    def __init__(self, folder: Path, trials: int) -> None:
        numbered = {
            (int(match[1]), path)
            for pattern in ("world_*.world", "*/world_*.world")
            for path in folder.glob(pattern)
            if (match := re.fullmatch(r"world_(\d+)", path.stem))
        }
        if not numbered:
            raise AlightError(f"{folder} holds no world_N.world. Give the unpacked BARN folder")
        self._trials = trials
        self._worlds = [(path, _route_length(path, number)) for number, path in sorted(numbered)]
        self._loaded: dict[Path, World] = {}

    def __len__(self) -> int:
        return len(self._worlds) * self._trials

    def __getitem__(self, index: int) -> Course:
        path, length = self._worlds[index // self._trials]
        if path not in self._loaded:
            self._loaded = {path: read_gazebo_world(path)}
        return Course(
            self._loaded[path],
            START,
            GOAL,
            length,
            time_limit=100.0,
            success_radius=1.0,
            pose_fixes=False,
            clock_starts_after=0.1,
        )


def _route_length(world: Path, number: int) -> float:
    path = world.parent / "path_files" / f"path_{number}.npy"
    try:
        points = np.load(path, allow_pickle=False).reshape(-1, 2) * _CELL + _FIRST_CELL
    except (OSError, ValueError, EOFError) as error:
        raise AlightError(f"the score needs {path}, which is missing or damaged") from error
    return float(distances_along(np.vstack([START.position, points, GOAL]))[-1])
