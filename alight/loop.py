"""The in-process loop: a simulator and a pilot in lockstep, with no ROS between them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from alight.core.topics import LONE
from alight.errors import AlightError
from alight.piloting import OperatorInput, Step
from alight.plant import Lone, Simulator

Reaction = Callable[[float, Any, dict[str, Any]], Mapping[int, OperatorInput]]
"""A scripted operator: from the time, the truth and the pilot's last `status`, to what it tells
each robot."""


class Pilot(Protocol):
    """What the loop needs of alight_policies.runtime.control.Pilot."""

    period: float
    names: Sequence[str]

    def start(self, robot: int | None = None) -> None: ...

    def step(self, now: float, readings: Any, operator: Any) -> Any: ...


class Operator(Protocol):
    """The scripted operator of a lone robot."""

    def react(self, truth: Any, status: dict[str, Any]) -> OperatorInput: ...


class Moment(NamedTuple):
    time: float
    readings: Any
    operator: Any
    """A lone robot's OperatorInput, or those of a group by robot."""
    decision: Any
    """A Step."""
    truth: Any


def obey(plant: Any, step: Step[Any]) -> None:
    for robot, service in step.requests.items():
        with suppress(AlightError):  # The pilot notices by its readings that nothing happens.
            getattr(plant, service)(robot)
    plant.send(step.commands)


def run(simulator: Simulator, pilot: Pilot, react: Reaction | None = None) -> Iterator[Moment]:
    """One moment a control period, for as long as the caller iterates."""
    step: Step[Any] | None = None
    is_lone = pilot.names == LONE
    while True:
        readings, truth, now = simulator.advance(pilot.period), simulator.truth(), simulator.time
        said = react(now, truth, step.status()) if react and step else {}
        for robot, each in said.items():
            # A lone robot that is started hears the release itself. Only `start` answers its call
            # for help, and its own gamepad does not call that. A drone may have to take off.
            status = step.statuses[0] if step and is_lone else None
            hears = status and status.started and (each.is_direct or not status.help)
            if each.release and step and not hears:
                pilot.start(robot)
        heard = said.get(0, OperatorInput()) if is_lone else said
        obey(simulator, step := pilot.step(now, readings, heard))
        yield Moment(now, readings, heard, step, truth)


def drive(
    simulator: Simulator[Sequence[Any], Any],
    pilot: Pilot,
    operator: Operator | None = None,
    look: Callable[[Any], None] | None = None,
) -> Iterator[Moment]:
    """`run` for a simulator that lists its one robot's readings, as those of ground robots do.
    `look` adds to the readings what the camera shows."""

    def react(now: float, truth: Any, status: dict[str, Any]) -> Mapping[int, OperatorInput]:
        return {0: operator.react(truth, status)} if operator else {}

    return run(Lone(simulator, look), pilot, None if operator is None else react)
