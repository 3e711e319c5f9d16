"""Robots that differ from their file: those in gaps/, and those that a seed draws."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from alight.robots import AnyRobot, load_robot
from alight.robots.differences import differences
from alight.robots.loading import changed

GAPS = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("gaps/*.yaml"))}
DRAWN = [f"drawn-{seed}" for seed in range(2000, 2010)]
"""Nothing is tuned on these seeds."""
SOUND = "jackal", "crazyflie"
_DRAWN = re.compile(r"drawn-(\d{1,9})")
Draw = Callable[[float, float], float]


def _ground_faults(draw: Draw) -> list[dict[str, Any]]:
    braking, side = draw(0.2, 0.6), math.copysign(1, draw(-1, 1))
    worn = [round(1 - draw(0.04, 0.12), 3), 1.0][:: int(side)]
    return [
        {"dynamics": {"delay": draw(0.15, 0.45)}},
        {"dynamics": {"lag": draw(0.2, 0.45)}},
        {"limits": {"acceleration": 3 * braking, "turn_acceleration": 8 * braking}},
        {"dynamics": {"wheel_scale": worn}},
        {"lidar": {"yaw": side * draw(0.1, 0.3)}},
        {"lidar": {"x": draw(-0.1, 0.2), "y": draw(-0.08, 0.08)}},
        {"footprint": {"length": draw(0.55, 0.68), "width": draw(0.5, 0.62)}},
    ]


def _drone_faults(draw: Draw) -> list[dict[str, Any]]:
    mass, wind, way = draw(1.15, 1.3), draw(0.6, 1.4), draw(0, math.tau)
    return [
        {"radio": {"delay": draw(0.15, 0.4)}},
        {"controller": {"lag": draw(0.5, 0.9)}},
        {"limits": {"tilt": draw(0.1, 0.2)}},
        {"randomise": {"mass": [mass, mass + 0.05], "thrust_to_weight": [0.85, 0.95]}},
        {"air": {"wind": [wind * math.cos(way), wind * math.sin(way)]}},
        {"radius": draw(0.11, 0.16)},
    ]


def gap_robot(gap: str) -> AnyRobot:
    """By its name, or from a preset or a file. A drawn one has two or three faults, and three in
    ten are drones."""
    if not (drawn := _DRAWN.fullmatch(gap)):
        return load_robot(GAPS.get(gap, gap))
    random = np.random.default_rng(seed := int(drawn[1]))
    preset, kinds = ("crazyflie", _drone_faults) if seed % 10 >= 7 else ("jackal", _ground_faults)
    faults = kinds(lambda low, high: round(random.uniform(low, high), 3))
    chosen = random.choice(len(faults), random.integers(2, 4), replace=False)
    return changed(load_robot(preset), *(faults[each] for each in chosen))


def has_another_outline(stated: AnyRobot, true: AnyRobot) -> bool:
    return bool({"footprint", "radius"} & differences(stated, true).keys())
