"""What is kept of where the robots went, and of what stood around them."""

from typing import Any

import numpy as np

from alight.evaluation.episodes import Paths
from alight.evaluation.results import Scene, Trace
from alight.geometry import Array
from alight.worlds.world import Cylinder

MOST_TRACES = 2000
"""Of robots in an evaluation. Later episodes keep only their outcomes."""
DECIMALS = 3
_SPACING, _MOST_POINTS = 0.1, 200


def thinned(points: Array) -> Array:
    """Of a trail (n, 2 or 3): its ends, and a point every 0.1 m, or 200 if it is longer."""
    along = np.cumsum([0.0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
    _, first = np.unique(along // max(_SPACING, along[-1] / _MOST_POINTS), return_index=True)
    return points[np.union1d(first, [len(points) - 1])]


def scene_of(world: Any, walls: Array) -> Scene:
    """From a world's `name`, `bounds` and `obstacles`, and its walls (n, 4)."""
    circles = [each[:3] for each in world.obstacles if isinstance(each, Cylinder)]
    polygons = [each.outline() for each in world.obstacles if not isinstance(each, Cylinder)]
    return Scene(
        name=world.name,
        bounds=_rounded(world.bounds),
        circles=_rounded(circles),
        polygons=list(map(_rounded, polygons)),
        walls=_rounded(walls),
    )


def _rounded(values: Any) -> Any:
    return np.round(values, DECIMALS).tolist()


def traces_of(paths: Paths) -> list[Trace]:
    robots = zip(paths.positions.swapaxes(0, 1), paths.touched.T, paths.goals, strict=True)
    return [
        Trace(
            trail=_rounded(thinned(trail)),
            goal=_rounded(goal),
            collision=_rounded(trail[1 + touched.argmax()]) if touched.any() else None,
        )
        for trail, touched, goal in robots
    ]
