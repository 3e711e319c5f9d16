"""Driving a plant for a while, and keeping all that it says."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from alight.errors import AlightError
from alight.plant import TICK, Plant
from alight.readings import Command, Odometry, Scan

_SILENT_SECONDS = 1.0


@dataclass
class Watched:
    """Each reading, with the seconds from the beginning until it arrived."""

    began: float
    odoms: list[tuple[float, Odometry]] = field(default_factory=list)
    scans: list[tuple[float, Scan]] = field(default_factory=list)

    def travel(self) -> np.ndarray:
        """(odoms, 3): seconds, and the metres and radians that odometry has counted by then."""
        poses = np.array([odom.pose for _, odom in self.odoms])
        steps = np.diff(poses[:, :2], axis=0, prepend=poses[:1, :2])
        metres = steps[:, 0] * np.cos(poses[:, 2]) + steps[:, 1] * np.sin(poses[:, 2])
        seconds = [each for each, _ in self.odoms]
        return np.column_stack([seconds, metres.cumsum(), np.unwrap(poses[:, 2]) - poses[0, 2]])


def watch(
    plant: Plant,
    *stages: tuple[Command | None, float],
    on_scan: Callable[[Scan], None] = lambda scan: None,
) -> Watched:
    """Each stage is a command, or None for silence, and its seconds. While it drives, a robot that
    falls silent raises AlightError."""
    watched, ends = Watched(plant.time), 0.0
    for command, seconds in stages:
        ends += seconds
        while (now := plant.time - watched.began) < ends - 1e-6:
            if command is not None:
                heard = (each[-1][0] if each else 0.0 for each in (watched.odoms, watched.scans))
                if any(command) and now - min(heard) > _SILENT_SECONDS:
                    raise AlightError("scan or odom stopped while the robot moved. Check its power")
                plant.send(command)
            (readings,), now = plant.advance(TICK), plant.time - watched.began
            watched.odoms += [(now, readings.odom)] if readings.odom else []
            watched.scans += [(now, readings.scan)] if readings.scan else []
            if readings.scan is not None:
                on_scan(readings.scan)
    return watched
