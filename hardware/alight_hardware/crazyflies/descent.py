"""How a drone comes down when it cannot be flown by its position."""

import math

_SINKING_SHARE, _FURTHER_SHARE, _SLOWEST_SINKING = 0.08, 0.02, 0.2
"""Blind, it flies with that share less than hovering takes, and that much less each second. It is
taken to sink at no less than the last, in m/s^2: with a new battery, hovering takes less than it
did."""
LOCKING_SECONDS = 2.5
"""So long after its motors stop, the firmware still counts it as flying, and needs setpoints."""


def blind_thrust(hover_thrust: float, seconds: float) -> int:
    """So long after the descent began, in the firmware's units."""
    return round(hover_thrust * max(1 - _SINKING_SHARE - _FURTHER_SHARE * seconds, 0))


def blind_seconds(height: float, climb: float) -> float:
    """Until it must be down, from that many metres up, at that many m/s upwards."""
    sinking = math.sqrt(climb**2 + 2 * _SLOWEST_SINKING * max(height, 0.0))
    return float(climb + sinking) / _SLOWEST_SINKING
