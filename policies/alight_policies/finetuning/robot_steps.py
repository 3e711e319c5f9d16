"""What a recorded step tells of each robot, in the same terms for both families."""

import math
from typing import Any, NamedTuple

import numpy as np

from alight import messages
from alight.geometry import Array
from alight.outcomes import Counts, robots_of
from alight.recording.reader import RecordedStep
from alight.status_counts import Heard, StatusCounts


class RobotStep(NamedTuple):
    part: int
    time: float
    status: dict[str, Any]
    observation: Array | None
    action: Array | None
    """That of whoever drove. The safety stage comes after it, as part of the robot."""
    heard: Heard
    flies: bool


def robot_steps(step: RecordedStep) -> dict[str, RobotStep]:
    """By the drone's name; a ground robot's is empty."""
    statuses = robots_of(step.status)
    seen, done = (_rows(step, topic, len(statuses)) for topic in ("observation", "action"))
    robots = {}
    for (name, status), observation, action in zip(statuses.items(), seen, done, strict=True):
        prefix, odom = f"{name}/" if name else "", None if name else step.message("odom")
        mark, estop, contact = (_data(step, prefix + x) for x in ("mark", "estop", "contact"))
        speed = odom and messages.odometry_of(odom).velocity.forward
        heard = Heard(mark, estop, bool(contact), speed)
        told = status, observation, action, heard
        robots[name] = RobotStep(step.part, step.time, *told, flies=bool(name))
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
        self._part, self._counts = -1, StatusCounts(flies=False)

    def news(self, step: RobotStep) -> Counts:
        """What this step adds."""
        if step.part != self._part:
            self._part, self._counts = step.part, StatusCounts(step.flies)
        return self._counts.news(step.time, step.status, step.heard)
