"""The nav task's settings: what a settings file may say, and what a policy stores."""

import math
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from alight.errors import suggest
from alight.robots.ground import Robot
from alight.tasks.nav.rewards import WEIGHTS
from alight.tasks.terms import (
    MOST_TERMS,
    ActionSettings,
    History,
    TaskSettings,
    TermSettings,
    Weights,
)

AXES = ("forward", "turn")
_SURELY_DEGREES = 15
_STOCK = ("nearness", "route", "speed", "turn_rate", "sent_speeds", "sent_turn_rates")


def _in_radians(angle: float) -> float:
    if abs(angle) > math.tau + 0.01:
        raise ValueError(
            f"angles are in radians, so {angle:g} degrees is {math.radians(angle):.4f}"
        )
    return angle


def _as_the_pilot_can(rate: float) -> float:
    if not 4 <= rate <= 50:
        raise ValueError(
            f"a pilot acts 4 to 50 times a second, not {rate:g}. Give 10: a policy without memory "
            "does as well at another rate than it was trained at"
        )
    return rate


Angle = Annotated[float, AfterValidator(_in_radians)]
Count = Annotated[int, Field(ge=1, le=2048)]
Acceleration = Annotated[float, Field(ge=1e-3, le=1e6)]
Metres = Annotated[float, Field(ge=0.01, le=100)]


class NavTerm(TermSettings):
    """These keys are those of `ranges`: the nearest return in each of so many equal `sectors`, or
    so many single `beams`, of which the first points at `from` and the last at `to`."""

    sectors: Count | None = None
    beams: Count | None = None
    first: Angle | None = Field(default=None, alias="from")
    last: Angle | None = Field(default=None, alias="to")

    @property
    def count(self) -> int:
        """Of its ranges."""
        return (self.sectors or self.beams or 0) if self.term == "ranges" else 0

    @model_validator(mode="after")
    def _has_its_own_keys(self) -> "NavTerm":
        if self.term != "ranges":
            has_sectors = self.sectors and self.term != "nearness"
            if has_sectors or self.beams or self.first is not None or self.last is not None:
                raise ValueError(
                    f"`sectors`, `beams`, `from` and `to` belong to the term ranges, not to "
                    f"{self.term}. Nearness takes `sectors` alone"
                )
        elif (self.sectors is None) == (self.beams is None):
            raise ValueError("the term ranges needs either `sectors` or `beams`")
        elif self.clip and self.clip[1] <= 0:
            raise ValueError("the `clip` of ranges is in metres, before `scale`. End it above 0")
        elif (self.first is None) != (self.last is None):
            raise ValueError("give both `from` and `to`, or neither for all that the lidar sees")
        elif self.first is not None and self.last is not None:
            if (span := abs(self.last - self.first)) > math.tau + 0.02:
                raise ValueError("`from` and `to` are over a whole turn apart. Give radians")
            if span == 0 and self.beams != 1:
                raise ValueError("`from` and `to` are the same. Give the two ends of the arc")
        return self


class NavSettings(TaskSettings):
    control_rate: Annotated[float, AfterValidator(_as_the_pilot_can)] = 10.0
    observation: Annotated[tuple[NavTerm, ...], Field(min_length=1, max_length=MOST_TERMS)] = tuple(
        NavTerm(term=name) for name in _STOCK
    )
    frame_stack: History = 1
    action: tuple[ActionSettings, ...] = tuple(ActionSettings(term=name) for name in AXES)
    """A `low` or `high` that is left out is that of `speeds` or `turn_rate`."""
    reward: Annotated[Weights, AfterValidator(lambda given: WEIGHTS | given)] = WEIGHTS
    sectors: Annotated[int, Field(ge=8, le=1024)] = 72
    """Of the term nearness, unless that gives its own."""
    sight: Metres
    """Nearness ignores returns farther from the lidar than this, so that any lidar will do."""
    lookaheads: Annotated[tuple[Metres, ...], Field(min_length=1, max_length=32)]
    """Distances along the route to the points that the policy sees."""
    goal_lookahead: Metres | None = None
    """The goal's terms then tell of the point this far along the route, in place of the goal."""
    speeds: tuple[float, float]
    """The least and the greatest forward speed that the policy can ask for."""
    turn_rate: PositiveFloat
    accelerations: tuple[Acceleration, Acceleration]
    """Commands ramp no faster than this, forward and turning, whatever the policy asks for."""

    @classmethod
    def for_robot(cls, robot: Robot) -> "NavSettings":
        limits = robot.limits
        body = max(2 * robot.footprint.outer_radius, 0.35)
        # A policy that cannot see behind it may only creep backwards.
        reverse = limits.speed / 4 if robot.lidar.sees_all_round else min(limits.speed / 4, 0.1)
        return cls(
            sight=round(min(2.0 + limits.speed, robot.lidar.range_max), 2),
            lookaheads=tuple(round(body * lengths, 2) for lengths in (0.75, 1.75, 3.5)),
            speeds=(-min(limits.reverse_speed, reverse), limits.speed),
            turn_rate=min(limits.turn_rate, 2.0),
            accelerations=(limits.acceleration, limits.turn_acceleration),
        )

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """What actions of -1 and +1 mean, in the action's order."""
        usual = {"forward": self.speeds, "turn": (-self.turn_rate, self.turn_rate)}
        return {
            x.term: (
                usual[x.term][0] if x.low is None else x.low,
                usual[x.term][1] if x.high is None else x.high,
            )
            for x in self.action
        }

    @property
    def _sectors_of_terms(self) -> set[int]:
        return {x.sectors for x in self.observation if x.term == "nearness" and x.sectors}

    @model_validator(mode="after")
    def _can_drive(self) -> "NavSettings":
        if len(counts := self._sectors_of_terms) > 1 or not 8 <= min(counts, default=8) <= 1024:
            raise ValueError("nearness takes one number of `sectors`, from 8 to 1024")
        for each in self.action:
            if each.term not in AXES:
                raise ValueError(f"unknown action '{each.term}': {suggest(each.term, AXES)}")
        if sorted(each.term for each in self.action) != list(AXES):
            raise ValueError("`action` needs the terms forward and turn, once each")
        forward, turn = (self.limits[axis] for axis in AXES)
        if forward[0] == forward[1] or max(forward) < 0.01:
            raise ValueError("forward needs a `low` and a `high` that differ, and one above 0")
        if not min(turn) < -1e-3 < 1e-3 < max(turn):
            raise ValueError("turn needs a `low` and a `high` on either side of 0")
        if (most := max(map(abs, turn))) >= _SURELY_DEGREES:
            raise ValueError(f"turn is in rad/s, so {most:g} degrees is {math.radians(most):.4f}")
        return self

    def completed(self, robot: Robot) -> "NavSettings":
        """With what the terms leave to the robot filled in, so that a policy keeps it on another,
        and with `speeds` and `turn_rate` as the action has them."""
        lidar, (forward, turn) = robot.lidar, (self.limits[axis] for axis in AXES)
        middle = 0.0 if lidar.sees_all_round else math.remainder(lidar.yaw, math.tau)
        half = min(lidar.field_of_view / 2, math.pi)
        usual = {"first": middle - half, "last": middle + half, "clip": (0.0, lidar.range_max)}
        observation = tuple(
            x.model_copy(update={k: v for k, v in usual.items() if getattr(x, k) is None})
            if x.count
            else x
            for x in self.observation
        )
        action = tuple(
            x if x.low is None and x.high is None else ActionSettings(term=x.term, low=a, high=b)
            for x, (a, b) in zip(self.action, self.limits.values(), strict=True)
        )
        changes: dict[str, Any] = {
            "speeds": tuple(sorted(forward)),
            "turn_rate": max(map(abs, turn)),
        }
        changes["sectors"] = min(self._sectors_of_terms, default=self.sectors)
        return self.model_copy(update=changes | {"observation": observation, "action": action})

    def spelt_out(self) -> dict[str, Any]:
        values = self.model_dump(mode="json", exclude={"speeds", "turn_rate"}, exclude_none=True)
        action = [{"term": k, "low": low, "high": high} for k, (low, high) in self.limits.items()]
        return values | {"action": action}
