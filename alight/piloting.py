"""What a pilot is asked, and what it decides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from alight.geometry import Array, Pose
from alight.grid import Grid
from alight.readings import Command, Readings, Truth

Driver = Literal["stopped", "policy", "operator", "recovery"]
GoalEvent = Literal["reached", "abandoned"]

LOW_BATTERY = 0.1
"""The charge below which a robot calls the operator."""
COLLISION_MARK = "collision"
"""The `mark` with which an operator reports a collision that no bumper could."""
SUCCESS_MARK, FAILURE_MARK = "success", "failure"
REPOSITIONING_MARK = "repositioning"
"""It takes over, and nothing is learned from what the operator does until `start`."""
Judge = Literal["pose", "operator", "topic"]
"""What tells that a goal is reached: being there, the mark `success`, or the topic `success`."""
AWAITS_MARK = "at the goal: mark success or failure"
AWAITS_SUCCESS = "at the goal: looking for success"
"""The reasons of a robot that stands until it is judged."""


@dataclass
class OperatorInput:
    """What the operator has sent since the last step; None is nothing."""

    teleop: Command | None = None
    estop: bool | None = None
    mark: str | None = None
    release: bool = False
    """Hands the robot back to the policy."""


@dataclass(frozen=True)
class Decision:
    command: Command
    """What the plant gets, after the limits and the safety stage."""
    driver: Driver
    reason: str
    """Why the robot is stopped or slowed; empty when it is neither."""
    started: bool
    proposed: Command | None
    """What the policy would send, whoever drives."""
    human: Command | None
    """What the operator asks for, while they drive."""
    goal: tuple[float, float] | None
    """In `frame`."""
    frame: str
    odom_origin: Pose
    """In `frame`."""
    pose_jumped: bool
    goal_number: int
    """Counts up with each new goal."""
    event: GoalEvent | None
    """How that goal ended, in the one decision in which it did."""
    clearance: float | None
    """Metres from the footprint to the nearest return."""
    drift: float | None
    """Without `pose`: metres by which odometry may have strayed since the geofence came."""
    help: str
    """Why the operator is needed; empty if they are not."""
    warning: str
    policy_version: int
    policy_digest: str
    observation: Array | None = None
    """Set once a control period, while there is a route."""
    action: Array | None = None
    """With an observation: what the policy or the operator chose, in the policy's terms."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """Since the pilot began: the fields of alight.outcomes.Counts."""

    def status(self) -> dict[str, Any]:
        """The JSON document of the `status` topic."""
        commands = {"command": self.command, "proposed": self.proposed, "human": self.human}
        return {
            "driver": self.driver,
            "reason": self.reason,
            "started": self.started,
            "goal": self.goal,
            "frame": self.frame,
            "odom_origin": [round(each, 4) for each in self.odom_origin],
            "pose_jumped": self.pose_jumped,
            "goal_number": self.goal_number,
            "event": self.event,
            "clearance": self.clearance,
            "drift": self.drift,
            "counts": self.counts,
            "help": self.help,
            "warning": self.warning,
            "policy_version": self.policy_version,
            "policy_digest": self.policy_digest,
            **{name: each and (each.forward, each.turn) for name, each in commands.items()},
        }


class Pilot(Protocol):
    """Has no clock and does no I/O, so that it runs alike in process and in a ROS 2 node."""

    @property
    def period(self) -> float:
        """Seconds between the policy's actions."""

    def start(self) -> None: ...

    def use_map(self, grid: Grid) -> None: ...

    def go_to(self, goal: Array, frame: str) -> None: ...

    def step(self, now: float, readings: Readings, operator: OperatorInput) -> Decision:
        """`now` is in seconds on any clock that never runs backwards."""


class Operator(Protocol):
    """A scripted stand-in for a person, who sees the truth and the pilot's last status."""

    def react(self, truth: Truth, status: dict[str, Any]) -> OperatorInput: ...
