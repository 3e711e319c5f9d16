"""Who flies one drone: nobody, its plant, the operator or the policy."""

import math
from typing import Literal

from alight.flight.autopilot import HOLD_SECONDS, TAKEOFF_HEIGHT
from alight.flight.piloting import Request
from alight.piloting import Driver
from alight_policies.runtime.authority import Authority

Phase = Literal["landed", "rising", "flying", "landing"]
_AIRBORNE = 0.1  # Metres between its hull and what is below.
_TAKEOFF_SECONDS, _REPEAT_SECONDS, _GROUNDED_SECONDS = 5.0, 1.0, 1.0
_LOW_BATTERY = 0.1


class DroneSupervisor:
    """A stopped drone is landed. One whose readings stop holds, and after a while is stopped."""

    def __init__(self) -> None:
        self.authority = Authority(flies=True)
        self.phase: Phase = "landed"
        self.charge = 1.0
        self._wants_takeoff = False
        self._since = self._sound_at = self._aloft_at = self._asked_at = -math.inf

    def start(self) -> None:
        self.authority.start()
        self._wants_takeoff = self.phase in ("landed", "landing")

    def update(self, now: float, height: float, fault: str) -> Request | None:
        """`height` is of its hull above what is below; `fault` says what reading is missing.
        Returns what to ask of the plant."""
        authority = self.authority
        if not fault:
            self._sound_at = now
        elif (
            self.phase != "landed" and authority.is_started and now - self._sound_at > HOLD_SECONDS
        ):
            authority.stop(f"{fault}: landed")
        if self.charge < _LOW_BATTERY and authority.is_started:
            authority.stop("the battery is low: change it, then call start")
        if self.phase != "flying" or height > _AIRBORNE / 2 or fault:
            self._aloft_at = now
        elif authority.is_started and now - self._aloft_at > _GROUNDED_SECONDS:
            authority.stop("it has come down: check it, then call start")
        if not authority.is_started:
            return self._come_down(now, height, fault)
        if self._wants_takeoff and not fault:
            self._wants_takeoff, self._since = False, now
            self.phase = "flying" if height > _AIRBORNE else "rising"
            return "takeoff"
        if self.phase == "rising" and not fault:
            is_late = now - self._since > _TAKEOFF_SECONDS
            if height > (_AIRBORNE if is_late else TAKEOFF_HEIGHT - 0.04):
                self.phase = "flying"
            elif is_late:
                authority.stop("it did not take off: check it, then call start")
        return None

    def _come_down(self, now: float, height: float, fault: str) -> Request | None:
        if self.phase == "landed":
            return None
        if self.phase != "landing" or now - self._asked_at > _REPEAT_SECONDS:
            self.phase, self._asked_at = "landing", now
            return "land"
        if height < _AIRBORNE / 2 and not fault:
            self.phase = "landed"
        return None

    def choose(self, now: float, fault: str) -> tuple[Driver, str]:
        """Who flies it, and why nobody does."""
        if objection := self.authority.objection(now) or fault:
            return "stopped", objection
        if self.phase != "flying":
            return "stopped", "taking off"
        return "operator" if self.authority.is_taken_over else "policy", ""
