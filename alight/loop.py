"""The in-process loop: a simulator and a pilot in lockstep, with no ROS between them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from alight.piloting import Decision, Operator, OperatorInput, Pilot
from alight.plant import Simulator
from alight.readings import Readings, Truth


class Moment(NamedTuple):
    time: float
    readings: Readings
    operator: OperatorInput
    decision: Decision
    truth: Truth


def drive(
    simulator: Simulator,
    pilot: Pilot,
    operator: Operator | None = None,
    look: Callable[[Readings], None] | None = None,
) -> Iterator[Moment]:
    """One moment a control period, for as long as the caller iterates. `look` adds to the
    readings what the camera shows."""
    decision = None
    while True:
        (readings,), (truth,) = simulator.advance(pilot.period), simulator.truth()
        if look is not None:
            look(readings)
        said = (
            operator.react(truth, decision.status()) if operator and decision else OperatorInput()
        )
        if said.release and decision and not decision.started:
            pilot.start()
        decision = pilot.step(simulator.time, readings, said)
        simulator.send(decision.command)
        yield Moment(simulator.time, readings, said, decision, truth)
