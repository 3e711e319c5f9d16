"""The swarm task's part of a settings file."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, field_serializer, field_validator

from alight.errors import suggest
from alight.quadrotor import controller
from alight.tasks.swarm.rewards import ROTOR_JERK, RewardWeights
from alight.tasks.task import Output
from alight.tasks.terms import (
    MOST_TERMS,
    ActionSettings,
    History,
    TaskSettings,
    TermSettings,
    Weights,
)

ActionLevel = Literal["rotor", "velocity"]
HEADING_FRAME, BODY_FRAME = "heading", "base_link"
VELOCITY_RATE = 25
ACTIONS: dict[ActionLevel, tuple[str, ...]] = {
    "velocity": ("forward", "left", "up"),
    "rotor": ("front_right", "rear_right", "rear_left", "front_left"),
}
"""In the order of a command's values."""
USUAL_TERMS = (
    *("goal", "goal_velocity", "velocity", "tilt", "rates", "floor_and_ceiling", "speed_limit"),
    *("efforts", "neighbours", "obstacles"),
)
_USUAL_ACTIONS = {x: tuple(ActionSettings(term=y) for y in ACTIONS[x]) for x in ACTIONS}
_RATES = 25, 50, 100


class SwarmSettings(TaskSettings):
    control_rate: PositiveFloat | None = None
    """Left out, it is the usual one for the action."""
    observation: Annotated[tuple[TermSettings, ...], Field(min_length=1, max_length=MOST_TERMS)] = (
        tuple(TermSettings(term=name) for name in USUAL_TERMS)
    )
    frame_stack: History = 1
    action: tuple[ActionSettings, ...] = _USUAL_ACTIONS["velocity"]
    """An ActionLevel stands for its terms in the usual order."""
    reward: Weights = Field(default_factory=dict)
    """Over the usual weights."""
    neighbours: Annotated[int, Field(ge=1, le=8)] = 4
    obstacles: Annotated[int, Field(ge=2, le=8)] = 4
    speed: Annotated[PositiveFloat, Field(le=10)]
    """The greatest speed that the policy can fly at."""
    climb_speed: Annotated[PositiveFloat, Field(le=5)]

    @field_validator("control_rate")
    @classmethod
    def _can_be_kept(cls, rate: float | None) -> float | None:
        if rate is None or rate in _RATES:
            return rate
        cause = f"a period must be a whole number of the controller's ticks of {controller.RATE} Hz"
        if rate < VELOCITY_RATE:
            cause = f"the safety filter needs a command {VELOCITY_RATE} times a second"
        raise ValueError(f"a swarm cannot fly at {rate:g} Hz, since {cause}. Give 25, 50 or 100")

    @field_validator("action", mode="before")
    @classmethod
    def _from_a_level(cls, action: Any) -> Any:
        if not isinstance(action, str):
            return action
        for level, usual in _USUAL_ACTIONS.items():
            if level == action.strip().lower():
                return usual
        raise ValueError(f"unknown action '{action}': {suggest(action, ACTIONS)}, or list terms")

    @field_validator("action")
    @classmethod
    def _makes_a_command(cls, action: tuple[ActionSettings, ...]) -> tuple[ActionSettings, ...]:
        names, known = [each.term for each in action], [*ACTIONS["velocity"], *ACTIONS["rotor"]]
        for name in (each for each in names if each not in known):
            raise ValueError(f"unknown term '{name}': {suggest(name, known)}")
        if sorted(names) not in map(sorted, ACTIONS.values()):
            either = "; or ".join(", ".join(each) for each in ACTIONS.values())
            raise ValueError(f"its terms make no command. List once each, in any order: {either}")
        for each in (x for x in action if x.term in ACTIONS["rotor"]):
            if not all(0 <= end <= 1 for end in (each.low or 0, each.high or 0)):
                raise ValueError(
                    f"{each.term} is a share of full thrust. Give a `low` and a `high` of 0 to 1"
                )
        return action

    @field_serializer("action")
    def _as_a_level(self, action: tuple[ActionSettings, ...]) -> Any:
        is_usual = action == _USUAL_ACTIONS[self.level]
        return self.level if is_usual else [each.model_dump() for each in action]

    @property
    def level(self) -> ActionLevel:
        return "rotor" if self.action[0].term in ACTIONS["rotor"] else "velocity"

    @property
    def usual_rate(self) -> int:
        return controller.RATE if self.level == "rotor" else VELOCITY_RATE

    @property
    def rate(self) -> float:
        return float(self.control_rate or self.usual_rate)

    @property
    def weights(self) -> dict[str, float]:
        usual = RewardWeights(jerk=ROTOR_JERK) if self.level == "rotor" else RewardWeights()
        return usual._asdict() | self.reward

    @property
    def outputs(self) -> tuple[Output, ...]:
        return tuple(map(self._output, self.action))

    def spelt_out(self) -> dict[str, Any]:
        action = [{"term": x.name, "low": x.low, "high": x.high} for x in self.outputs]
        derived = {"control_rate": self.rate, "action": action, "reward": self.weights}
        return super().spelt_out() | derived

    def _output(self, entry: ActionSettings) -> Output:
        top = self.climb_speed if entry.term == "up" else self.speed
        usual: dict[str, Any] = {"unit": "m/s", "frame": HEADING_FRAME, "low": -top, "high": top}
        if self.level == "rotor":
            usual = {"unit": "share of full thrust", "frame": BODY_FRAME, "low": 0, "high": 1}
        ends = {end: x for end in ("low", "high") if (x := getattr(entry, end)) is not None}
        return Output(name=entry.term, **usual | ends)
