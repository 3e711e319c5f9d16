"""An observation term and a reward, which terms.yaml uses. Training compiles both."""

from alight.tasks.nav.rewards import Transition
from alight.tasks.nav.terms import NavState


def seconds_to_impact(state: NavState) -> float:
    """At this speed, with what lies straight ahead."""
    return float(state.ranges[0] / max(state.speed, 0.05))


def swerving(step: Transition) -> float:
    """The sideways acceleration, which spills a drink."""
    return float(abs(step.speed * step.turn_rate))
