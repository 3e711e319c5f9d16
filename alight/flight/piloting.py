"""What a swarm's pilot decides, and the in-process loop that flies by it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from alight.core.status import ControlMode, GoalEvent
from alight.flight.plant import SwarmSimulator
from alight.flight.states import Commands, SwarmTruth
from alight.geometry import Array
from alight.loop import Moment, Pilot, run
from alight.piloting import OperatorInput, Step


class SwarmDecision(Step[Commands]):
    """A Step that also has its `statuses` by column. Mappings are by row, and leave out the drones
    that have none."""

    def _column(self, key: str) -> list[Any]:
        return [getattr(each, key) for each in self.statuses]

    def _where_given(self, key: str) -> dict[int, Any]:
        return {drone: value for drone, value in enumerate(self._column(key)) if value}

    @property
    def drivers(self) -> list[ControlMode]:
        return self._column("driver")

    @property
    def reasons(self) -> list[str]:
        return self._column("reason")

    @property
    def started(self) -> list[bool]:
        return self._column("started")

    @property
    def calls(self) -> list[str]:
        return self._column("help")

    @property
    def versions(self) -> list[int]:
        return self._column("policy_version")

    @property
    def counts(self) -> list[Mapping[str, int]]:
        return self._column("counts")

    @property
    def goals(self) -> Array:
        """(n, 3), and NaN where there is none."""
        return np.array([each or [math.nan] * 3 for each in self._column("goal")])

    @property
    def goal_numbers(self) -> Array:
        return np.array(self._column("goal_number"))

    @property
    def clearances(self) -> Array:
        return np.array(self._column("clearance"))

    @property
    def events(self) -> dict[int, GoalEvent]:
        return self._where_given("event")

    @property
    def warnings(self) -> dict[int, str]:
        return self._where_given("warning")

    def status_of(self, drone: int) -> dict[str, Any]:
        return self.statuses[drone].document()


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
