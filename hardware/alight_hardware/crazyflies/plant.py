"""The `hardware` plant of a swarm."""

import math
import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from alight.errors import AlightError
from alight.flight.plant import drone_names
from alight.flight.states import GOAL, ROTORS, VELOCITY, Broadcast, Commands, States, SwarmReadings
from alight.geometry import Array
from alight.quadrotor.autopilot import Autopilot
from alight.quadrotor.onboard import Build, neighbour_packet, packet_time
from alight.robots.quadrotor import Quadrotor
from alight_hardware.clock import Clock
from alight_hardware.crazyflies import lander
from alight_hardware.crazyflies.drone import Drone
from alight_hardware.crazyflies.fleet import check_radio_budget, fleet_of, period_of
from alight_hardware.crazyflies.telemetry import Supervisor
from alight_hardware.watchdog import Watchdog

_LEAST_APART = 0.2  # Metres between hulls, at take-off.
_LANDING_SECONDS, _FIRST_STATE_SECONDS = 9.0, 3.0
_SOONEST, _LATEST = 0.75, 1.25  # Periods between setpoints, so that they fall in with commands.
_STREAM_SECONDS = 0.005


def _has_fallen(supervisor: Supervisor) -> bool:
    """CRASHED alone is also what a drone says that has been set upright, until it is armed."""
    return Supervisor.LOCKED in supervisor or Supervisor.CRASHED | Supervisor.TUMBLED in supervisor


class CrazyfliePlant:
    """Making one waits until every drone answers. A thread then streams setpoints, whatever the
    caller does, and a watchdog lands the drones if this process dies. With a `clock` of its own,
    the caller must call `stream` instead. With a `build`, the drones must have that policy on
    board, and take goals too."""

    def __init__(
        self, robot: Quadrotor, build: Build | None = None, clock: Clock | None = None
    ) -> None:
        fleet = fleet_of(robot.drivers.uris)
        check_radio_budget(fleet, robot, build is not None)
        self.names, count = drone_names(len(fleet)), len(fleet)
        self._robot, self._clock, self._period = robot, clock or Clock(), period_of(robot)
        self._lock, self._closing = threading.RLock(), threading.Event()
        self._autopilot = Autopilot(
            robot, States.at_rest(count), np.zeros(count, bool), GOAL if build else VELOCITY
        )
        self._streamed_at = self._broadcast_at = -math.inf
        self._due_at, self._has_command = self._clock.now(), False
        self._read_at = np.full(count, -math.inf)
        self._positions: Array = np.full((count, 3), math.nan)
        self.drones = [Drone(member, robot, build, self._clock) for member in fleet]
        self._streamer = threading.Thread(target=self._keep_streaming, daemon=True)
        self._watchdog = Watchdog(lander.__name__) if clock is None else None
        with ExitStack() as stack:
            stack.callback(self.close)
            self._await_drones()
            stack.pop_all()
        if clock is None:
            self._streamer.start()

    @property
    def time(self) -> float:
        return self._clock.stamp()

    @property
    def problems(self) -> list[str]:
        now = self._clock.now()
        whys = (
            each.blindness(now) if each.is_flying else self.takeoff_refusal(drone)
            for drone, each in enumerate(self.drones)
        )
        return [f"{name}: {why}" for name, why in zip(self.names, whys, strict=True) if why]

    def takeoff_refusal(self, drone: int) -> str:
        """Why it may not take off."""
        if why := self.drones[drone].takeoff_refusal(self._clock.now()):
            return why
        apart = np.linalg.norm(self._positions - self._positions[drone], axis=1)
        for other in np.flatnonzero(apart < _LEAST_APART + 2 * self._robot.radius):
            if other != drone:
                return (
                    f"it is {apart[other]:.2f} m from {self.names[other]}: move them apart, or "
                    "give each its initial_position"
                )
        return ""

    def send(self, commands: Commands) -> None:
        if (commands.kinds == ROTORS).any():
            raise AlightError(
                "no radio carries thrusts: `alight export` puts such a policy on board"
            )
        with self._lock:
            self._autopilot.now = self._clock.now()
            self._autopilot.hear(commands)
            self._has_command |= bool(commands.is_sent.any())
            self.stream()

    def locate(self, drone: int, position: Sequence[float], orientation: Sequence[float]) -> None:
        """By motion capture."""
        self.drones[drone].locate(position, orientation)

    def takeoff(self, drone: int) -> None:
        with self._lock:
            is_landed = self._autopilot.is_landed[drone]
            if is_landed and (why := self.takeoff_refusal(drone)):
                raise AlightError(why)
            self._autopilot.takeoff(drone)
            if is_landed:
                self.drones[drone].arm()

    def land(self, drone: int) -> None:
        with self._lock:
            self._autopilot.land(drone)

    def emergency(self, drone: int) -> None:
        with self._lock:
            self._autopilot.emergency(drone)
            self.drones[drone].cut_motors()

    def advance(self, seconds: float) -> SwarmReadings:
        """The seconds count from the end of the last call, so that a loop keeps its rate."""
        now = self._clock.now()
        self._due_at = max(self._due_at + seconds, now)
        self._clock.sleep(self._due_at - now)
        now, stamp, logs = self._clock.now(), self.time, [x.telemetry for x in self.drones]
        own, read_at = self._states(), np.array([each.state_at for each in logs])
        is_live = np.array([each.is_live(now) for each in self.drones])
        fresh, self._read_at = is_live & (read_at > self._read_at), read_at
        charges, volts = np.array([(each.charge, each.volts) for each in logs]).T
        broadcast = None
        if now - self._broadcast_at >= _SOONEST * self._period and is_live.any():
            self._broadcast_at, names = now, tuple(np.array(self.names)[is_live].tolist())
            states = own._replace(positions=self._positions_at(now))
            broadcast = Broadcast(stamp, names, States(*(part[is_live] for part in states)))
        return SwarmReadings(stamp, own, fresh, broadcast, charges, volts)

    def stream(self) -> None:
        """Sends each drone its setpoint, if those are due."""
        with self._lock:
            now, autopilot = self._clock.now(), self._autopilot
            periods = _SOONEST if self._has_command else _LATEST
            if now - self._streamed_at < periods * self._period - 1e-6:
                return
            self._streamed_at, self._has_command = now, False
            charges = np.nan_to_num([each.telemetry.charge for each in self.drones], nan=1.0)
            kinds, values = autopilot.follow(now, self._states(), charges)
            self._positions = self._positions_at(packet_time(now))
            for index, drone in enumerate(self.drones):
                has_goal = kinds[index] == GOAL
                others = neighbour_packet(now, self._positions, index) if has_goal else b""
                drone.stream(now, kinds[index], values[index], others)
                if not drone.is_flying or _has_fallen(drone.telemetry.supervisor):
                    autopilot.emergency(index)  # It follows no command until it takes off again.
            if self._watchdog is not None:
                landings = [each.landing() for each in self.drones if each.needs_setpoints(now)]
                self._watchdog.feed((os.getpid(), landings))

    def close(self) -> None:
        """Lands first."""
        with self._lock:
            self._autopilot.land(np.arange(len(self.drones)))
        deadline = self._clock.now() + _LANDING_SECONDS
        while self._streamer.is_alive() and self._clock.now() < deadline:
            if not any(each.needs_setpoints(self._clock.now()) for each in self.drones):
                break
            self._clock.sleep(self._period)
        self._closing.set()
        with self._lock:
            if self._watchdog is not None:
                self._watchdog.dismiss()
                self._watchdog = None
            for each in self.drones:
                each.connection.close()
        for each in self.drones:
            each.connection.wait_until_closed()

    def _await_drones(self) -> None:
        for name, drone in zip(self.names, self.drones, strict=True):
            connection, waited = drone.connection, 0.0
            while math.isinf(drone.telemetry.state_at):
                waited += self._period * (connection.crazyflie is not None)
                if why := connection.problem or "it logs nothing" * (waited > _FIRST_STATE_SECONDS):
                    raise AlightError(f"{name} at {connection.member.uri}: {why}")
                self._clock.sleep(self._period)

    def _keep_streaming(self) -> None:
        while not self._closing.wait(_STREAM_SECONDS):
            self.stream()

    def _states(self) -> States:
        return States(*map(np.array, zip(*(x.telemetry.state for x in self.drones), strict=True)))

    def _positions_at(self, time: float) -> Array:
        """Drones log at different moments, which would make differenced positions jitter. One that
        is lost stays where it was last."""
        own, now = self._states(), self._clock.now()
        ages = np.array([time - each.telemetry.state_at for each in self.drones]).clip(-1, 1)
        is_live = np.array([[each.is_live(now)] for each in self.drones])
        return np.where(is_live, own.positions + ages[:, None] * own.velocities, self._positions)
