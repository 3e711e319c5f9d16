"""Who flies one drone: nobody, its plant, the operator or the policy."""

import math
from typing import Literal

from alight.flight.autopilot import HOLD_SECONDS, TAKEOFF_HEIGHT
from alight.flight.piloting import Request
from alight.piloting import LOW_BATTERY, Driver, OperatorInput
from alight_policies.runtime.authority import CHANGE_BATTERY, Authority

Phase = Literal["landed", "rising", "flying", "landing"]
_AIRBORNE = 0.1  # Metres between its hull and what is below.
_TAKEOFF_SECONDS, _REPEAT_SECONDS, _GROUNDED_SECONDS, _STALLED_SECONDS = 5.0, 1.0, 1.0, 2.0


class DroneSupervisor:
    """A stopped drone is landed. One whose readings stop holds, and after a while is stopped."""

    def __init__(self) -> None:
        self.authority = Authority(flies=True)
        self.phase: Phase = "landed"
        self._wants_takeoff = self._must_land = False
        self._since = self._aloft_at = self._asked_at = -math.inf
        self._obeyed_at = math.inf
        self._faulty_since: float | None = None

    def start(self) -> None:
        self.authority.start()
        self._wants_takeoff = self.phase in ("landed", "landing")
        self._must_land, self._faulty_since = False, None

    def stop(self, trouble: str = "") -> None:
        """Also lands a drone that something else has launched."""
        self.authority.stop(trouble)
        self._must_land = True

    def hear(self, now: float, operator: OperatorInput) -> None:
        self.authority.hear(now, operator)
        self._must_land |= bool(operator.estop)

    def watch_motion(self, now: float, is_stalled: bool) -> None:
        """It may have come down on something that the pilot does not know of, or be caught."""
        if not is_stalled or self.phase != "flying" or now < self._obeyed_at:
            self._obeyed_at = now
        elif now - self._obeyed_at > _STALLED_SECONDS and self.authority.is_started:
            self.authority.stop("it does not move as it is told: check it, then call start")

    def update(
        self, now: float, height: float, headroom: float, charge: float, fault: str
    ) -> Request | None:
        """`height` and `headroom` are from its hull to what is below and above; `fault` says what
        reading is missing. Returns what to ask of the plant."""
        authority = self.authority
        if authority.is_started and (why := self._why_to_stop(now, height, charge, fault)):
            authority.stop(why)
        if not authority.is_started:
            return self._come_down(now, height, fault)
        if fault:
            return None
        if self._wants_takeoff:
            if height <= _AIRBORNE and headroom < TAKEOFF_HEIGHT + _AIRBORNE:
                authority.stop("it has no room to take off: move it, then call start")
                return None
            self._wants_takeoff, self._since = False, now
            self.phase = "flying" if height > _AIRBORNE else "rising"
            return "takeoff"
        if self.phase == "rising":
            is_late = now - self._since > _TAKEOFF_SECONDS
            if height > (_AIRBORNE if is_late else TAKEOFF_HEIGHT - 0.04):
                self.phase = "flying"
            elif is_late:
                authority.stop("it did not take off: check it, then call start")
        return None

    def choose(self, now: float, fault: str) -> tuple[Driver, str]:
        """Who flies it, and why nobody does."""
        if objection := self.authority.objection(now) or fault:
            return "stopped", objection
        if self.phase != "flying":
            return "stopped", "taking off"
        return "operator" if self.authority.is_taken_over else "policy", ""

    def _why_to_stop(self, now: float, height: float, charge: float, fault: str) -> str:
        if not fault:
            self._faulty_since = None
        elif self._faulty_since is None:
            self._faulty_since = now
        elif now - self._faulty_since > HOLD_SECONDS:
            # On the ground too: it must not take off whenever its readings return.
            return f"{fault}: landed"
        if self.phase != "flying" or height > _AIRBORNE / 2 or fault:
            self._aloft_at = now
        elif now - self._aloft_at > _GROUNDED_SECONDS:
            return "it has come down: check it, then call start"
        return CHANGE_BATTERY if charge < LOW_BATTERY else ""

    def _come_down(self, now: float, height: float, fault: str) -> Request | None:
        must_land = self._must_land or self.authority.estop_is_held
        self._must_land &= bool(fault)
        if self.phase == "landed" and not (must_land and height > _AIRBORNE and not fault):
            return None
        if self.phase != "landing" or now - self._asked_at > _REPEAT_SECONDS:
            self.phase, self._asked_at = "landing", now
            return "land"
        if height < _AIRBORNE / 2 and not fault:
            self.phase = "landed"
        return None
