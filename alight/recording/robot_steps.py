"""What a recorded step tells of each robot, in the same terms for every family."""

import math
from typing import Any, NamedTuple

import numpy as np

from alight.core import messages
from alight.core.outcomes import Counts, Signs
from alight.core.status import Status, read_status
from alight.core.status_counts import StatusCounts
from alight.geometry import Array
from alight.recording.reader import RecordedStep


class RobotStep(NamedTuple):
    part: int
    time: float
    status: Status
    observation: Array | None
    action: Array | None
    """That of whoever drove. The safety filter comes after it, as part of the robot."""
    heard: Signs
    is_in_group: bool


def robot_steps(step: RecordedStep) -> dict[str, RobotStep]:
    """By the robot's name, which is empty for a lone one."""
    statuses = read_status(step.status)
    seen, done = (_rows(step, topic, len(statuses)) for topic in ("observation", "action"))
    robots = {}
    for (name, status), observation, action in zip(statuses.items(), seen, done, strict=True):
        prefix, odom = f"{name}/" if name else "", None if name else step.message("odom")
        mark, estop, contact = (_data(step, prefix + x) for x in ("mark", "estop", "contact"))
        speed = odom and messages.odometry_of(odom).velocity.forward
        heard = Signs(mark, estop, bool(contact), speed)
        told = status, observation, action, heard
        robots[name] = RobotStep(step.part, step.time, *told, is_in_group=bool(name))
    return robots


def _data(step: RecordedStep, topic: str) -> Any:
    message = step.message(topic)
    return message and message.data


def _rows(step: RecordedStep, topic: str, robots: int) -> list[Array | None]:
    if (message := step.message(topic)) is None:
        return [None] * robots
    rows = np.reshape(message.data, (robots, -1))
    return [row if math.isfinite(row.sum()) else None for row in rows]


class RecordedCounts:
    """Of one robot, through all runs of its pilot."""

    def __init__(self) -> None:
        self._part, self._counts = -1, StatusCounts(is_in_group=False)

    def news(self, step: RobotStep) -> Counts:
        """What this step adds."""
        if step.part != self._part:
            self._part, self._counts = step.part, StatusCounts(step.is_in_group)
        return self._counts.news(step.time, step.status, step.heard)
