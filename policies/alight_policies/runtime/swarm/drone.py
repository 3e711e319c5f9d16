"""Who flies one drone: nobody, its plant, the operator or the policy."""

import math
from typing import Literal

from alight.piloting import LOW_BATTERY
from alight.quadrotor.autopilot import HOLD_SECONDS, TAKEOFF_HEIGHT
from alight_policies.runtime.swarm.faults import OUTSIDE, STALE, Fault
from alight_policies.runtime.takeover import CHANGE_BATTERY, TakeoverArbiter

TAKING_OFF = "taking off"
Request = Literal["takeoff", "land"]
Phase = Literal["landed", "rising", "flying", "landing"]
_AIRBORNE = 0.1  # Metres between its hull and what is below.
_TAKEOFF_SECONDS, _REPEAT_SECONDS, _GROUNDED_SECONDS, _STALLED_SECONDS = 5.0, 1.0, 1.0, 2.0
_FORGIVING = 0.15  # A fault that comes and goes adds up: a sound second takes off only so much.
_LONGEST_STEP = 0.1


class DroneSupervisor:
    """A stopped drone is landed. One with a fault holds, and after a while is stopped."""

    def __init__(self, arbiter: TakeoverArbiter) -> None:
        self._arbiter = arbiter
        self.phase: Phase = "landed"
        self._wants_takeoff = self.must_land = False
        self._since = self._aloft_at = self._asked_at = -math.inf
        self._obeyed_at = math.inf
        self._judged_at, self._faulty_for = -math.inf, 0.0

    def start(self) -> None:
        if not self._arbiter.is_started:  # Calling it again and again must not put off a landing.
            self._faulty_for = 0.0
        self._arbiter.start()
        self._wants_takeoff, self.must_land = self.phase in ("landed", "landing"), False

    def stop(self, reason: str = "") -> None:
        """Also lands a drone that something else has launched."""
        self._arbiter.stop(reason)
        self.must_land = True

    def watch_motion(self, now: float, is_stalled: bool) -> None:
        """It may have come down on something that the pilot does not know of, or be caught."""
        if not is_stalled or self.phase != "flying" or now < self._obeyed_at:
            self._obeyed_at = now
        elif now - self._obeyed_at > _STALLED_SECONDS and self._arbiter.is_started:
            self._arbiter.stop("it does not move as it is told: check it, then call start")

    def update(
        self, now: float, height: float, headroom: float, charge: float, fault: Fault | None
    ) -> Request | None:
        """`height` and `headroom` are from its hull to what is below and above; `fault` is of its
        readings. Returns what to ask of the plant."""
        arbiter = self._arbiter
        if arbiter.is_started and (why := self._why_to_stop(now, height, charge, fault)):
            self.stop(why)
            if fault and why.startswith(fault.cause):
                arbiter.call = f"{fault.cause}: {fault.cure}, then call start"
        if not arbiter.is_started:
            return self._come_down(now, height, fault)
        if fault:
            return None
        if self._wants_takeoff:
            if height <= _AIRBORNE and headroom < TAKEOFF_HEIGHT + _AIRBORNE:
                arbiter.stop("it has no room to take off: move it, then call start")
                return None
            self._wants_takeoff, self._since = False, now
            self.phase = "flying" if height > _AIRBORNE else "rising"
            return "takeoff"
        if self.phase == "rising":
            is_late = now - self._since > _TAKEOFF_SECONDS
            if height > (_AIRBORNE if is_late else TAKEOFF_HEIGHT - 0.04):
                self.phase = "flying"
            elif is_late:
                arbiter.stop("it did not take off: check it, then call start")
        return None

    def stop_reason(self, fault: Fault | None) -> str:
        """Why neither the policy nor the operator may fly it; empty if they may."""
        return fault.cause if fault else "" if self.phase == "flying" else TAKING_OFF

    def _why_to_stop(self, now: float, height: float, charge: float, fault: Fault | None) -> str:
        passed, self._judged_at = min(now - self._judged_at, _LONGEST_STEP), now
        self._faulty_for = max(self._faulty_for + passed * (1 if fault else -_FORGIVING), 0)
        if fault and self._faulty_for > HOLD_SECONDS:
            # On the ground too: it must not take off whenever its readings return.
            return f"{fault.cause}: landed"
        if self.phase != "flying" or height > _AIRBORNE / 2 or fault in (STALE, OUTSIDE):
            self._aloft_at = now
        elif now - self._aloft_at > _GROUNDED_SECONDS:
            return "it has come down: check it, then call start"
        return CHANGE_BATTERY if charge < LOW_BATTERY else ""

    def _come_down(self, now: float, height: float, fault: Fault | None) -> Request | None:
        must_land, is_blind = self.must_land or self._arbiter.estop_is_held, fault == STALE
        self.must_land &= is_blind
        if self.phase == "landed" and not (must_land and height > _AIRBORNE and not is_blind):
            return None
        if self.phase != "landing" or now - self._asked_at > _REPEAT_SECONDS:
            self.phase, self._asked_at = "landing", now
            return "land"
        if height < _AIRBORNE / 2 and not is_blind:
            self.phase = "landed"
        return None
