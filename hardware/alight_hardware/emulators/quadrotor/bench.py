"""A swarm of emulated Crazyflies, each on a loopback UDP port, as cflib's `udp://` wants it."""

import socket
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from alight.errors import AlightError
from alight.flight.plant import FLIGHT_TICK, SwarmSimulator
from alight.flight.states import ROTORS, SILENT, Commands, States
from alight.geometry import Array
from alight.robots.quadrotor import Quadrotor
from alight.util.delay import DelayLine
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.crazyflie import CrazyflieEmulator, Setpoint
from alight_hardware.emulators.quadrotor.exported import ExportedPolicy
from alight_hardware.emulators.quadrotor.stabiliser import Stabiliser

_LOOPBACK = "127.0.0.1"


class Antenna:
    """It answers whoever sent to it last."""

    def __init__(self, port: int, rng: Generator) -> None:
        self._socket, self._random = socket.socket(socket.AF_INET, socket.SOCK_DGRAM), rng
        try:
            self._socket.bind((_LOOPBACK, port))
        except (OSError, OverflowError) as error:
            self._socket.close()
            raise AlightError(f"cannot listen on UDP port {port}. Choose another") from error
        self._socket.setblocking(False)
        self.uri = f"udp://{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self.sent = 0
        self._inward, self._outward = DelayLine[bytes](), DelayLine[bytes]()
        self._peer: Any = None

    def receive(self, now: float, faults: Faults, latency: float) -> list[bytes]:
        with suppress(BlockingIOError):
            while True:
                datagram, self._peer = self._socket.recvfrom(64)
                if not faults.is_unplugged(now) and not self._is_lost(datagram, faults):
                    self._inward.put(now + faults.delay + latency, datagram)
        return list(self._inward.take(now))

    def send(self, now: float, faults: Faults, datagrams: list[bytes]) -> None:
        for datagram in datagrams:
            if not faults.is_unplugged(now) and not self._is_lost(datagram, faults):
                self._outward.put(now + faults.delay, datagram)
        for datagram in self._outward.take(now):
            self._socket.sendto(datagram, self._peer)
            self.sent += 1

    def close(self) -> None:
        self._socket.close()

    def _is_lost(self, datagram: bytes, faults: Faults) -> bool:
        """Only what streams: on a radio cflib repeats the rest, but on UDP it does not."""
        streams = datagram[:1] in (b"\x3c", b"\x5e", b"\x6c", b"\x6d", b"\x7c", b"\xde")
        return bool(faults.noise and streams and self._random.random() < faults.noise)


class SwarmBench:
    """The simulator must be built without its autopilot. `first_port` 0 takes any free ones."""

    tick = FLIGHT_TICK

    def __init__(
        self,
        simulator: SwarmSimulator,
        robot: Quadrotor,
        faults: Faults,
        first_port: int = 0,
        firmware: Path | None = None,
    ) -> None:
        self.faults, self._simulator, self._robot = faults, simulator, robot
        count, rng, self._ticks = len(simulator.names), np.random.default_rng(0), 0
        self._policy = ExportedPolicy(firmware, count) if firmware else None
        self.build = self._policy.build if self._policy else None
        self.drones = [CrazyflieEmulator(robot.drivers.mocap, self.build) for _ in range(count)]
        self._stabiliser, self._thrusts = Stabiliser(robot, count), np.zeros((count, 4))
        self._readings = simulator.advance(FLIGHT_TICK)
        self.offset = np.zeros(3)
        """Added to each estimate of a position."""
        with ExitStack() as stack:
            ports = (first_port and first_port + drone for drone in range(count))
            self.antennas = [stack.enter_context(closing(Antenna(port, rng))) for port in ports]
            self.close = stack.pop_all().close
        self.addresses = {"uris": ",".join(each.uri for each in self.antennas)}

    @property
    def time(self) -> float:
        return self._ticks * FLIGHT_TICK

    def step(self, is_frozen: bool = False) -> None:
        """One tick, for the firmware alone if the world `is_frozen`."""
        answers, latency = [], 0.0 if is_frozen else self._robot.radio.delay
        for antenna, drone in zip(self.antennas, self.drones, strict=True):
            heard = antenna.receive(self.time, self.faults, latency)
            answers.append([answer for each in heard if (answer := drone.hear(each))])
        if not is_frozen:
            self._thrusts = self._control(self._readings.own)
            kinds = np.where(self._thrusts.any(axis=1), ROTORS, SILENT)
            self._simulator.send(Commands(kinds, self._thrusts))
            self._readings = self._simulator.advance(FLIGHT_TICK)
        self._ticks += 1
        own, charges = self._readings.own, self._readings.charges
        assert charges is not None
        rows = zip(*own._replace(positions=own.positions + self.offset), strict=True)
        for index, (row, thrust) in enumerate(zip(rows, self._thrusts.mean(axis=1), strict=True)):
            logged = self.drones[index].run(self.time, States(*row), charges[index], thrust)
            self.antennas[index].send(self.time, self.faults, [*answers[index], *logged])

    def _control(self, own: States) -> Array:
        setpoints, learned = [drone.setpoint for drone in self.drones], {}
        if self._policy is None:
            return self._stabiliser.thrusts(setpoints, own)
        for index, drone in enumerate(self.drones):
            while drone.app_packets:
                self._policy.hear(index, self.time, drone.app_packets.pop(0))
            has_goal = setpoints[index].mode == "position" and drone.has_own_controller
            if has_goal and drone.parameters.values["alight.enable"]:
                goal = np.array(setpoints[index].values)
                learned[index] = self._policy.step(index, self.time, own, goal, drone.set_at)
            else:
                self._policy.rest(index)
            if has_goal:  # The stock controller holds the drone, or rests while the policy flies.
                setpoints[index] = Setpoint("velocity" if learned.get(index) is None else "stop")
        thrusts = self._stabiliser.thrusts(setpoints, own)
        for index, each in learned.items():
            thrusts[index] = thrusts[index] if each is None else each
        return thrusts
