"""Who may drive: nobody, the operator, or the policy."""

import math

from alight.core.teleop import TeleopMap
from alight.errors import AlightError
from alight.piloting import REPOSITIONING_MARK, OperatorInput
from alight.readings import STOP, Command

WAITING = "waiting for start"
CHANGE_BATTERY = "the battery is low: change it, then call start"
REPOSITIONING = "only repositioning: drive it there, then call start"
ESTOPPED = "emergency stop"
BYPASSED = "the robot's own gamepad drives, past the safety filter"
_SILENT = "the operator is silent: call start to hand back"
OPERATOR_TIMEOUT = 0.35
"""Seconds for which a teleop command holds."""


class TakeoverArbiter:
    """Of one robot."""

    def __init__(self, axes: TeleopMap) -> None:
        self._axes = axes
        self.is_started = False
        self.is_taken_over = False
        self.is_repositioning = False
        self.call = ""
        """Why the operator is needed; empty if they are not."""
        self._why_stopped = WAITING
        self.estop_is_held = False
        self._teleop, self._heard_at = STOP, -math.inf
        self._is_direct = False

    def check_start(self) -> None:
        if self.estop_is_held:
            raise AlightError(
                "the emergency stop is held: lift it, or publish false on estop, then start"
            )

    def start(self) -> None:
        """Also ends a takeover, and clears an emergency stop that has been let go."""
        self.check_start()
        self.is_started, self.is_taken_over, self.call = True, False, ""
        self.is_repositioning = False

    def stop(self, reason: str = "") -> None:
        """With a `reason`, it calls for help."""
        self.is_started = self.is_taken_over = self.is_repositioning = False
        self._why_stopped, self.call = reason or WAITING, reason

    def wait_for_help(self, why: str) -> None:
        """As if an operator had fallen silent: they may drive, and `start` hands back."""
        if self.is_started and not self.is_taken_over:
            self.is_taken_over, self.call, self._heard_at = True, why, -math.inf

    def hear(self, now: float, operator: OperatorInput) -> None:
        if operator.estop is not None:
            self.estop_is_held = operator.estop
            if operator.estop:
                self.stop()
                self._why_stopped = ESTOPPED
        if operator.mark == REPOSITIONING_MARK and self.is_started:
            self.is_taken_over = self.is_repositioning = True
        # A mere touch of the robot's own gamepad answers no call for help.
        is_kept = self.is_repositioning or (operator.is_direct and self.call)
        if operator.release and self.is_started and not is_kept:
            self.is_taken_over, self.call = False, ""
        # Teleop nodes stream zeros when idle, so zeros take nothing over, unless the base has them.
        if self.is_started and operator.teleop is not None:
            wanted = self._axes.masked(operator.teleop)
            if wanted != STOP or (operator.is_direct and not self.call):
                self.is_taken_over, self.call = True, ""
            elif self.call:
                return
            self._teleop, self._heard_at = wanted if wanted.is_finite else STOP, now
            self._is_direct = operator.is_direct

    def operator_command(self, now: float) -> Command | None:
        """None unless the operator has taken over and is not silent."""
        is_heard = now - self._heard_at < OPERATOR_TIMEOUT
        return self._teleop if self.is_taken_over and is_heard else None

    def is_bypassed(self, now: float) -> bool:
        """Whether the operator drives the base past the pilot, which can then only watch."""
        return self._is_direct and self.operator_command(now) is not None

    def stop_reason(self, now: float) -> str:
        """Why nobody may drive; empty if somebody may."""
        if not self.is_started:
            return ESTOPPED if self.estop_is_held else self._why_stopped
        if self.is_taken_over and self.operator_command(now) is None:
            return REPOSITIONING if self.is_repositioning else self.call or _SILENT
        return ""
