"""One real drone: whether it may take off, and what its setpoint is."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from alight.flight.onboard import Build
from alight.flight.states import GOAL, VELOCITY
from alight.flight.vectors import from_heading, heading_of
from alight.geometry import Array
from alight.robots import Quadrotor
from alight_hardware.clock import Clock
from alight_hardware.crazyflies.connection import Connection
from alight_hardware.crazyflies.fleet import Member, period_of
from alight_hardware.crazyflies.telemetry import Supervisor, Telemetry

_STALE_SECONDS, _LOST_SECONDS, _GONE_SECONDS = 0.3, 0.5, 3.0
_ALOFT, _LEAST_CHARGE = 0.2, 0.25
_SINKING_SHARE, _FURTHER_SHARE, _SLOWEST_SINKING = 0.08, 0.02, 0.4
"""Blind, it flies with that share less than hovering takes, and that much less each second. It is
taken to sink at no less than the last, in m/s^2."""


class Drone:
    def __init__(self, member: Member, robot: Quadrotor, build: Build | None, clock: Clock) -> None:
        self.telemetry = Telemetry()
        self.is_flying = False
        self._robot, self._build, self._clock = robot, build, clock
        self._located_at, self._fix = -math.inf, list[float]()
        self._descent: tuple[float, float] | None = None
        """When it began to descend blind, and when it must be down."""
        self._linked: Any = None
        self._was_reset, self._linked_at = False, -math.inf
        self.connection = Connection(member, period_of(robot), build is not None, self._on_log)

    @property
    def is_descending(self) -> bool:
        return self._descent is not None

    def is_live(self, now: float) -> bool:
        """Its state is fresh, and can be believed."""
        return now - self.telemetry.state_at < _STALE_SECONDS and not self.blindness(now)

    def blindness(self, now: float) -> str:
        if self.connection.crazyflie is None:
            return self.connection.problem or "it is not connected yet"
        if now - self.telemetry.state_at > _LOST_SECONDS:
            return "its state does not come: check the radio"
        if self._robot.drivers.mocap and now - self._located_at > _LOST_SECONDS:
            return "no pose comes from motion capture"
        if self.telemetry.has_diverged:
            return "it has no position: check its deck, or its base stations"
        return "it is descending blind" if self._descent else ""

    def objection(self, now: float) -> str:
        """Why it must not take off."""
        telemetry, connection = self.telemetry, self.connection
        if why := self.blindness(now) or connection.misconfiguration:
            return why
        if Supervisor.LOCKED in telemetry.supervisor:
            return "its motors are locked: switch it off and on"
        if Supervisor.TUMBLED in telemetry.supervisor:
            return "it lies on its side or its back: set it upright"
        if not (telemetry.has_converged and self._was_reset):
            return "its estimate has not converged: leave it standing for a few seconds"
        if not telemetry.charge >= _LEAST_CHARGE:
            return f"its battery has {telemetry.volts:.2f} V: change it"
        flashed = connection.parameter("alight.policy"), connection.parameter("alight.room")
        if self._build is not None and flashed != self._build:
            return (
                "its firmware was not built for this policy and this world: flash what "
                "`alight export` writes"
            )
        return ""

    def locate(self, position: Sequence[float], orientation: Sequence[float]) -> None:
        """A single marker has no orientation, and trackers then send NaN."""
        if math.isfinite(sum(position)):
            has_orientation = abs(math.hypot(*orientation) - 1) < 0.1
            self._fix = [*position, *orientation] if has_orientation else [*position]
            self._located_at = self._clock.now()

    def arm(self) -> None:
        if (crazyflie := self.connection.crazyflie) is None:
            return
        if Supervisor.CRASHED in self.telemetry.supervisor:
            crazyflie.supervisor.send_crash_recovery_request()
        crazyflie.supervisor.send_arming_request(True)
        crazyflie.commander.send_setpoint(0, 0, 0, 0)  # Thrust is ignored until it has been zero.

    def cut_motors(self) -> None:
        self._descent, self.is_flying = None, False
        if (crazyflie := self.connection.crazyflie) is not None:
            crazyflie.supervisor.send_emergency_stop()

    def stream(self, now: float, kind: int, values: Array, neighbours: bytes) -> None:
        """Once a period. A drone whose setpoints lapse for 2 s falls, and locks its motors."""
        is_blind = bool(self.blindness(now))
        if self.is_flying and is_blind and self._descent is None:
            self._descent = now, now + self._seconds_to_sink()
        if self._descent is not None and now > self._descent[1]:
            self._descent = None
        was_flying, self.is_flying = self.is_flying, kind in (VELOCITY, GOAL) and not is_blind
        if (crazyflie := self.connection.crazyflie) is None:
            return
        if crazyflie is not self._linked:  # It may have rebooted, or have a new battery.
            self._linked, self._was_reset, self._linked_at = crazyflie, False, now
            self.telemetry.charge = math.nan
        self._tend_estimator(now, crazyflie)
        commander = crazyflie.commander
        if self._descent is not None:
            share = 1 - _SINKING_SHARE - _FURTHER_SHARE * (now - self._descent[0])
            commander.send_setpoint(0, 0, 0, max(round(share * self.telemetry.hover_thrust), 0))
        elif not self.is_flying:
            commander.send_stop_setpoint()
            if was_flying:
                crazyflie.supervisor.send_arming_request(False)
        elif kind == GOAL:
            crazyflie.appchannel.send_packet(neighbours)
            cos, sin = heading_of(tuple(self.telemetry.state.orientations))
            commander.send_position_setpoint(*values[:3], math.degrees(math.atan2(sin, cos)))
        else:
            if not self.telemetry.supervisor & (Supervisor.ARMED | Supervisor.FLYING):
                self.arm()  # The request may have been lost.
            heading = heading_of(tuple(self.telemetry.state.orientations))
            velocity = from_heading(heading, (values[0], values[1], values[2]))
            commander.send_velocity_world_setpoint(*velocity, math.degrees(values[3]))

    def _tend_estimator(self, now: float, crazyflie: Any) -> None:
        fix, self._fix = self._fix, []
        if fix:
            (crazyflie.extpos.send_extpose if fix[3:] else crazyflie.extpos.send_extpos)(*fix)
        if self.is_flying or self.is_descending:
            return
        if now - max(self.telemetry.state_at, self._linked_at) > _GONE_SECONDS:
            self.connection.reconnect()  # After a reboot it answers, but logs no more.
        elif not self._was_reset and (fix or not self._robot.drivers.mocap):
            crazyflie.param.set_value("kalman.resetEstimation", 1)
            self.telemetry.forget_variances()
            self._was_reset = True

    def _seconds_to_sink(self) -> float:
        state = self.telemetry.state
        height, climb = max(state.positions[2], 0.0), state.velocities[2]
        return float(climb + math.sqrt(climb**2 + 2 * _SLOWEST_SINKING * height)) / _SLOWEST_SINKING

    def _on_log(self, block: str, values: Mapping[str, float]) -> None:
        telemetry = self.telemetry
        if block == "health":
            telemetry.hear_health(values)
        else:
            is_aloft = self.is_flying and telemetry.state.positions[2] > _ALOFT
            telemetry.hear_state(self._clock.now(), values, is_aloft)
