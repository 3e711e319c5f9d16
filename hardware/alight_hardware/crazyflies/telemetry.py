"""What a Crazyflie logs, and what follows from it."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from enum import IntFlag

import numpy as np

from alight.flight.states import States
from alight.geometry import Quaternion
from alight.quadrotor.rotations import up_of

STATE_BLOCK = {
    **{f"stateEstimateZ.{name}": "int16_t" for name in ("x", "y", "z", "vx", "vy", "vz")},
    "stateEstimateZ.quat": "uint32_t",
    **{f"stateEstimateZ.rate{name}": "int16_t" for name in ("Roll", "Pitch", "Yaw")},
    "stabilizer.thrust": "uint16_t",
    "supervisor.info": "uint16_t",
}
HEALTH_BLOCK = {"pm.vbat": "float"} | {
    f"kalman.var{x}": "float" for x in ("X", "Z", "PX", "PY", "PZ")
}
"""The type to fetch each variable as; a block holds 26 bytes. The last three are the variances of
the velocity."""
FULL_THRUST = 65535
EMPTY_VOLTS, FULL_VOLTS, SAG_VOLTS = 3.5, 4.2, 0.4
"""At rest; hovering lowers them by the last. They are estimates for the stock battery."""
_USUAL_HOVER, _HOVER_SECONDS, _CHARGE_BLEND = 0.62, 3.0, 0.1
_VARIANCES_KEPT, _ALOFT = 6, 0.2
_SETTLED, _DIVERGING = 0.001, 0.02  # A second's change in the velocity's variance.
_SURE_PLACE, _VAGUE_PLACE = 0.005, 0.02  # Variances of a position, in m^2.


class Supervisor(IntFlag):
    CAN_BE_ARMED, ARMED, AUTO_ARMS, CAN_FLY = 1, 2, 4, 8
    FLYING, TUMBLED, LOCKED, CRASHED = 16, 32, 64, 128
    DECK_FAULT = 0x800


def quaternion_from(packed: int) -> Quaternion:
    """Two bits name the largest component, and each other one has a sign and nine bits."""
    parts = [packed >> shift & 0x3FF for shift in (20, 10, 0)]
    values = [(-1 if part >> 9 else 1) * (part & 511) / 511 / math.sqrt(2) for part in parts]
    values.insert(packed >> 30, math.sqrt(max(1 - sum(each * each for each in values), 0)))
    return values[0], values[1], values[2], values[3]


class Telemetry:
    """Of one drone."""

    def __init__(self) -> None:
        self.state = States(*(part[0] for part in States.at_rest(1)))
        """One row of each."""
        self.state_at = -math.inf
        self.supervisor = Supervisor(0)
        self.volts = self.charge = math.nan
        self.hover_thrust = _USUAL_HOVER * FULL_THRUST
        self._hovered_seconds = self._thrust = 0.0
        self._is_vague = self._was_placed = False
        self._variances: deque[Sequence[float]] = deque(maxlen=_VARIANCES_KEPT)

    @property
    def has_converged(self) -> bool:
        if len(variances := list(self._variances)) < _VARIANCES_KEPT:
            return False
        return bool(np.ptp(variances, axis=0).max() < _SETTLED) and not self.has_diverged

    @property
    def has_diverged(self) -> bool:
        if not (variances := list(self._variances)):
            return False
        newest, oldest = variances[-1], variances[0]
        growth = max(new - old for new, old in zip(newest, oldest, strict=True))
        return self._is_vague or not growth < _DIVERGING

    def forget_variances(self) -> None:
        self._variances.clear()
        self._was_placed = False

    def hear_state(self, now: float, values: Mapping[str, float], is_flying: bool) -> None:
        *place, packed, roll, pitch, yaw, thrust, info = (values[x] for x in STATE_BLOCK)
        orientation, metres = quaternion_from(int(packed)), np.array(place) / 1000
        rates = np.array([roll, -pitch, yaw]) / 1000  # The firmware negates the pitch rate.
        self.state = States(metres[:3], np.array(orientation), metres[3:], rates)
        seconds, self.state_at = min(now - self.state_at, 0.1), now
        self.supervisor = Supervisor(int(info) & 0x8FF)
        # While a policy on board flies, that variable's memory holds something else: 0 or 1.
        is_aloft, is_known = is_flying and metres[2] > _ALOFT, thrust > 1
        self._thrust = self.hover_thrust if is_aloft and not is_known else thrust
        if is_aloft and is_known and seconds > 0:
            self._hovered_seconds = min(self._hovered_seconds + seconds, _HOVER_SECONDS)
            lift = self._thrust * float(up_of(orientation)[2])
            self.hover_thrust += (lift - self.hover_thrust) * seconds / self._hovered_seconds

    def hear_health(self, values: Mapping[str, float]) -> None:
        self.volts, level, height, *variances = (values[name] for name in HEALTH_BLOCK)
        # A flow deck never knows its place, so that only counts for a drone that once did.
        self._was_placed |= level < _SURE_PLACE
        self._is_vague = not (height < _VAGUE_PLACE and level * self._was_placed < _VAGUE_PLACE)
        self._variances.append(variances)
        resting = self.volts + SAG_VOLTS * self._thrust / self.hover_thrust
        charge = min(max((resting - EMPTY_VOLTS) / (FULL_VOLTS - EMPTY_VOLTS), 0.001), 1.0)
        is_first = math.isnan(self.charge)
        self.charge = charge if is_first else self.charge + _CHARGE_BLEND * (charge - self.charge)
