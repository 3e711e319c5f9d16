"""ir-sim's robot among cylinders: motion, contacts and a noisy scan, from each of `poses`."""

import tempfile
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import irsim
import numpy as np
import yaml
from answering import answer

_STEPS = 30


def prepare(
    cylinders: list[list[float]],
    poses: list[list[float]],
    footprint: dict[str, float],
    lidar: dict[str, Any],
) -> Callable[[], int]:
    robot = {
        "kinematics": {"name": "diff", "noise": True},
        "shape": {"name": "rectangle", **footprint},
        "sensors": [{"name": "lidar2d", "noise": True, **lidar}],
        "state": poses[0],
        "goal": [0, 100, 0],
    }
    obstacles = [
        {"shape": {"name": "circle", "radius": radius}, "state": [x, y, 0]}
        for x, y, radius in cylinders
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        yaml.dump({"world": {"step_time": 0.1}, "robot": [robot], "obstacle": obstacles}, file)
        file.flush()
        environment = irsim.make(file.name, headless=True, log_level="ERROR")
    coming = cycle(poses)

    def one_round() -> int:
        for pose in islice(coming, _STEPS):
            environment.robot.set_state(pose)
            environment.robot.stop_flag = environment.robot.collision_flag = False
            environment.step(np.array([[0.5], [0.0]]))
            assert len(environment.get_lidar_scan()["ranges"]) == lidar["number"]
        return _STEPS

    return one_round


if __name__ == "__main__":
    answer(prepare)
