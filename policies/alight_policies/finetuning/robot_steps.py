"""What a recorded step tells of each robot, in the same terms for both families."""

import math
from typing import Any, NamedTuple

import numpy as np

from alight import messages
from alight.geometry import Array
from alight.piloting import COLLISION_MARK
from alight.recording.reader import RecordedStep

_SAME_COLLISION_SECONDS = 1.0
_STALL_SECONDS, _STALL_SPEED, _STALL_SHARE = 1.0, 0.05, 0.1


class RobotStep(NamedTuple):
    part: int
    time: float
    status: dict[str, Any]
    observation: Array | None
    action: Array | None
    """That of whoever drove. The safety stage comes after it, as part of the robot."""
    touches: bool
    """By the bumper, the operator's mark, or no clearance."""
    has_estop: bool
    speed: float | None = None
    """Forward, by a ground robot's odometry."""


def robot_steps(step: RecordedStep) -> dict[str, RobotStep]:
    """By the drone's name; a ground robot's is empty."""
    statuses = step.status.get("drones") or {"": step.status}
    seen, done = (_rows(step, topic, len(statuses)) for topic in ("observation", "action"))
    robots = {}
    for (name, status), observation, action in zip(statuses.items(), seen, done, strict=True):
        prefix, odom = f"{name}/" if name else "", None if name else step.message("odom")
        contact, mark = step.message(f"{prefix}contact"), step.message(f"{prefix}mark")
        touches = status["clearance"] == 0 or (contact and contact.data)
        touches = touches or (mark and mark.data == COLLISION_MARK)
        robots[name] = RobotStep(
            *(step.part, step.time, status, observation, action),
            touches=bool(touches) and (not name or status["driver"] != "stopped"),
            has_estop=f"{prefix}estop" in step.entries,
            speed=odom and messages.odometry_of(odom).velocity.forward,
        )
    return robots


def _rows(step: RecordedStep, topic: str, robots: int) -> list[Array | None]:
    if (message := step.message(topic)) is None:
        return [None] * robots
    rows = np.reshape(message.data, (robots, -1))
    return [row if math.isfinite(row.sum()) else None for row in rows]


class CollisionDetector:
    """A touch or, on the ground, a stall."""

    def __init__(self) -> None:
        self._touched_at = -math.inf
        self._stalled_since: float | None = None

    def begins(self, step: RobotStep) -> bool:
        is_touching = self._is_stalled(step) or step.touches
        is_new = is_touching and abs(step.time - self._touched_at) > _SAME_COLLISION_SECONDS
        if is_touching:
            self._touched_at = step.time
        return is_new

    def _is_stalled(self, step: RobotStep) -> bool:
        if step.speed is not None:
            asked = abs(step.status["command"][0])
            if asked < _STALL_SPEED or abs(step.speed) > _STALL_SHARE * asked:
                self._stalled_since = None
            elif self._stalled_since is None:
                self._stalled_since = step.time
        return self._stalled_since is not None and step.time - self._stalled_since > _STALL_SECONDS
