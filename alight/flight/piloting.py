"""What a swarm's pilot decides, and the in-process loop that flies by it."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from alight.flight.plant import SwarmSimulator
from alight.flight.states import Commands, SwarmTruth
from alight.loop import Moment, Pilot, run
from alight.piloting import OperatorInput, Step


def _column(key: str, gather: Callable[[list[Any]], Any] = list) -> Any:
    return property(lambda step: gather([getattr(each, key) for each in step.statuses]))


def _where_given(values: list[Any]) -> dict[int, Any]:
    return {drone: value for drone, value in enumerate(values) if value}


class SwarmDecision(Step[Commands]):
    """A Step that also has its `statuses` by column."""

    drivers = _column("driver")
    reasons = _column("reason")
    started = _column("started")
    calls = _column("help")
    versions = _column("policy_version")
    counts = _column("counts")
    goals = _column("goal", lambda goals: np.array([each or [math.nan] * 3 for each in goals]))
    """(n, 3), and NaN where there is none."""
    goal_numbers = _column("goal_number", np.array)
    clearances = _column("clearance", np.array)
    events = _column("event", _where_given)
    warnings = _column("warning", _where_given)
    """These two are mappings by row, and leave out the drones that have none."""


class SwarmOperator(Protocol):
    """A scripted stand-in for a person, who sees the truth and the pilot's last status."""

    def react(
        self, now: float, truth: SwarmTruth, status: dict[str, Any]
    ) -> Mapping[int, OperatorInput]: ...


def fly(
    simulator: SwarmSimulator, pilot: Pilot, operator: SwarmOperator | None = None
) -> Iterator[Moment]:
    """alight.loop.run for a swarm."""
    return run(simulator, pilot, None if operator is None else operator.react)
