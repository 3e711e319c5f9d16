"""One real drone: whether it may take off, and what its setpoint is."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from alight.errors import AlightError
from alight.flight.states import GOAL, VELOCITY
from alight.geometry import Array
from alight.quadrotor.onboard import Build
from alight.quadrotor.rotations import from_heading, heading_of
from alight.robots.quadrotor import Quadrotor
from alight_hardware.clock import Clock
from alight_hardware.crazyflies.connection import Connection
from alight_hardware.crazyflies.descent import LOCKING_SECONDS, blind_seconds, blind_thrust
from alight_hardware.crazyflies.fleet import Member, period_of
from alight_hardware.crazyflies.lander import Landing
from alight_hardware.crazyflies.telemetry import Supervisor, Telemetry
from alight_hardware.crazyflies.tracking import Tracking
from alight_hardware.framing import wrapped

_STALE_SECONDS, _LOST_SECONDS, _GONE_SECONDS = 0.3, 0.5, 3.0
_ARMING_SECONDS, _REBOOT_MILLIS, _LEAST_CHARGE = 3.0, 3000, 0.25


class Drone:
    def __init__(self, member: Member, robot: Quadrotor, build: Build | None, clock: Clock) -> None:
        self.telemetry = Telemetry()
        self.is_flying = False
        self._robot, self._build, self._clock = robot, build, clock
        self._tracking, self._fix = Tracking(), list[float]()
        self._descent: tuple[float, float] | None = None
        """When it began to descend blind, and when it must be down."""
        self._was_reset, self._unlinked_at = False, clock.now()
        self._booted_at: int | None = None
        self._protocol = 0
        self._flew_at = self._could_fly_at = self._cut_at = -math.inf
        self.connection = Connection(member, period_of(robot), build is not None, self._on_log)

    def is_live(self, now: float) -> bool:
        """Its state is fresh, and can be believed."""
        return now - self.telemetry.state_at < _STALE_SECONDS and not self.blindness(now)

    def blindness(self, now: float) -> str:
        if self.connection.crazyflie is None:
            return self.connection.problem or "it is not connected yet"
        if now - self.telemetry.state_at > _LOST_SECONDS:
            return "its state does not come: check the radio"
        if self._robot.drivers.mocap and now - self._tracking.located_at > _LOST_SECONDS:
            if self._tracking.has_leapt:
                return "its pose leapt: see that no markers are mixed up, and switch it off and on"
            return "no pose comes from motion capture"
        if self.telemetry.has_diverged:
            return "it has no position: check its deck, or its base stations"
        return "it is descending blind" if self._descent else ""

    def takeoff_refusal(self, now: float) -> str:
        """Why it must not take off."""
        telemetry, connection = self.telemetry, self.connection
        if why := self.blindness(now) or connection.misconfiguration:
            return why
        if Supervisor.LOCKED in telemetry.supervisor:
            return "its motors are locked: switch it off and on"
        if Supervisor.DECK_FAULT in telemetry.supervisor:
            return "one of its decks reports a fault: check that"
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
        estimate = self.telemetry.state.positions.tolist()
        is_aloft = self.is_flying or bool(self._descent)
        if self._tracking.accepts(self._clock.now(), position, estimate, is_aloft):
            has_orientation = abs(math.hypot(*orientation) - 1) < 0.1
            self._fix = [*position, *orientation] if has_orientation else [*position]

    def arm(self) -> None:
        post = self.connection.post
        if Supervisor.CRASHED in self.telemetry.supervisor:
            post("recovery", "supervisor.send_crash_recovery_request")
        post("arming", "supervisor.send_arming_request", True)
        post("unlock", "commander.send_setpoint", 0, 0, 0, 0)  # Thrust is ignored until it was 0.

    def cut_motors(self) -> None:
        """It is sent again for a while, in case the link is down just now."""
        self._descent, self.is_flying, self._cut_at = None, False, self._clock.now()
        self.connection.post("emergency", "supervisor.send_emergency_stop")
        if self.connection.crazyflie is None:
            raise AlightError("it has no link. Its motors stop 2 s after its last setpoint")

    def needs_setpoints(self, now: float) -> bool:
        return now - self._flew_at < LOCKING_SECONDS

    def landing(self) -> Landing:
        """For the watchdog. Motion capture reaches a drone only through the driver."""
        is_blind = self._robot.drivers.mocap or self._descent is not None
        if (crazyflie := self.connection.crazyflie) is not None:
            self._protocol = crazyflie.platform.get_protocol_version()
        return Landing(
            self.connection.member.uri,
            self.is_flying or self._descent is not None,
            *self._height_and_climb(),
            self.telemetry.hover_thrust if is_blind else None,
            self._protocol,
        )

    def stream(self, now: float, kind: int, values: Array, neighbours: bytes) -> None:
        """Once a period. A drone whose setpoints lapse for 2 s falls, and locks its motors."""
        is_blind, post = bool(self.blindness(now)), self.connection.post
        if self.is_flying and is_blind and self._descent is None:
            self._descent = now, now + blind_seconds(*self._height_and_climb())
        if self._descent is not None and now > self._descent[1]:
            self._descent = None
        was_flying, self.is_flying = self.is_flying, kind in (VELOCITY, GOAL) and not is_blind
        if not was_flying or Supervisor.CAN_FLY in self.telemetry.supervisor:
            self._could_fly_at = now
        # A take-off that the firmware refuses must not happen whenever the cause goes away.
        self.is_flying &= now - self._could_fly_at < _ARMING_SECONDS
        if self.is_flying or self._descent is not None:
            self._flew_at = now
        if now - self._cut_at < _GONE_SECONDS:
            post("emergency", "supervisor.send_emergency_stop")
        self._tend_estimator(now)
        if self._descent is not None:
            thrust = blind_thrust(self.telemetry.hover_thrust, now - self._descent[0])
            post("setpoint", "commander.send_setpoint", 0, 0, 0, thrust)
        elif self.is_flying:
            self._fly(kind, values.tolist(), neighbours)
        else:
            post("setpoint", "commander.send_stop_setpoint")
            if was_flying:
                post("arming", "supervisor.send_arming_request", False)

    def _fly(self, kind: int, values: list[float], neighbours: bytes) -> None:
        post, heading = self.connection.post, heading_of(tuple(self.telemetry.state.orientations))
        if not self.telemetry.supervisor & (Supervisor.ARMED | Supervisor.FLYING):
            self.arm()  # The request may have been lost.
        if kind == GOAL:
            post("neighbours", "appchannel.send_packet", neighbours)
            yaw = math.degrees(math.atan2(heading[1], heading[0]))
            post("setpoint", "commander.send_position_setpoint", *values[:3], yaw)
        else:
            velocity = from_heading(heading, (values[0], values[1], values[2]))
            turn = math.degrees(values[3])
            post("setpoint", "commander.send_velocity_world_setpoint", *velocity, turn)

    def _tend_estimator(self, now: float) -> None:
        connection, (fix, self._fix) = self.connection, (self._fix, [])
        if connection.crazyflie is None:
            self._unlinked_at = now
            return
        if fix:
            method = "extpos.send_extpose" if fix[3:] else "extpos.send_extpos"
            connection.post("pose", method, *fix)
        if self._flew_at == now:
            return
        if now - max(self.telemetry.state_at, self._unlinked_at) > _GONE_SECONDS:
            connection.reconnect()  # After a reboot it answers, but logs no more.
        elif not self._was_reset and (fix or not self._robot.drivers.mocap):
            connection.post("reset", "param.set_value", "kalman.resetEstimation", 1)
            self.telemetry.forget_variances()
            self._was_reset = True

    def _height_and_climb(self) -> tuple[float, float]:
        return float(self.telemetry.state.positions[2]), float(self.telemetry.state.velocities[2])

    def _on_log(self, millis: int, values: Mapping[str, float], block: Any) -> None:
        """A reset puts a flow deck's estimate back on the pad, so only a reboot calls for one."""
        now, telemetry = self._clock.now(), self.telemetry
        booted_at, before = round(1000 * now) - millis, self._booted_at
        if before is not None and wrapped(booted_at - before, 24) > _REBOOT_MILLIS:
            self._was_reset, telemetry.charge = False, math.nan
            self._tracking.has_leapt = False
        self._booted_at = booted_at
        if block.name == "health":
            telemetry.hear_health(values)
        else:
            telemetry.hear_state(now, values, self.is_flying)
