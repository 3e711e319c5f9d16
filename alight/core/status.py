"""A robot's status, and the JSON document of the `status` topic. docs/topics.md has its keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

ControlMode = Literal["stopped", "policy", "operator", "recovery"]
GoalEvent = Literal["reached", "abandoned"]
GROUP = "drones"
"""The key under which the document of a group has those of its robots."""
INCUMBENT = "incumbent"
"""The key under which the `status` of one robot of a group has the group's policy."""
_MOST_NOTABLE_FIRST = ("operator", "recovery", "policy", "stopped")


@dataclass(slots=True)
class Status:
    driver: ControlMode
    reason: str = ""
    """Why the robot is stopped or slowed; empty when it is neither."""
    started: bool = True
    goal: Sequence[float] | None = None
    """In `frame`."""
    frame: str = ""
    goal_number: int = 0
    """Counts up from 1 with each new goal."""
    event: GoalEvent | None = None
    """How that goal ended, in the one step in which it did."""
    clearance: float | None = None
    """Metres to the nearest solid thing, which a geofence is not."""
    counts: Mapping[str, int] | None = None
    """The fields of alight.core.outcomes.Counts, since the pilot began. Recordings may lack it."""
    help: str = ""
    """Why the operator is needed; empty if they are not."""
    warning: str = ""
    policy_version: int = 0
    command: Sequence[float] | None = None
    """What the plant gets, after the safety filter."""
    proposed: Sequence[float] | None = None
    """What the policy would send, whoever drives."""
    human: Sequence[float] | None = None
    """What the operator asks for, while they drive."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """The family's own keys."""

    def document(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _KEYS} | dict(self.extra)


_KEYS = tuple(each.name for each in fields(Status) if each.name != "extra")


def write_status(robots: Mapping[str, Status], policy: Mapping[str, Any]) -> dict[str, Any]:
    """From each robot's status by its name, which is empty for a lone one, and the keys
    `policy_version` and `policy_digest`. A group's driver is the most notable of any."""
    if "" in robots:
        return robots[""].document() | dict(policy)
    notable = min(robots.values(), key=lambda each: _MOST_NOTABLE_FIRST.index(each.driver))

    def first(key: str) -> str:
        return next((f"{n}: {text}" for n, x in robots.items() if (text := getattr(x, key))), "")

    return {
        "driver": notable.driver,
        "reason": notable.reason,
        "started": any(each.started for each in robots.values()),
        "help": first("help"),
        "warning": first("warning"),
        **policy,
        GROUP: {name: each.document() for name, each in robots.items()},
    }


def read_status(document: Mapping[str, Any]) -> dict[str, Status]:
    """The reverse. Raises KeyError, TypeError or AttributeError for what is no status."""
    return {
        name: Status(
            **{key: each[key] for key in _KEYS if key in each},
            extra={key: each[key] for key in each.keys() - _KEYS},
        )
        for name, each in (document.get(GROUP) or {"": document}).items()
    }
