"""The `hardware` plant on emulated Crazyflies, as a simulator: for the contract and scoring."""

import threading
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from alight.errors import AlightError
from alight.flight.plant import FLIGHT_TICK, SwarmSetup, SwarmSimulator, make_swarm_simulator
from alight.flight.states import Commands, SwarmReadings, SwarmTruth
from alight.geometry import Array
from alight.quadrotor.autopilot import TAKEOFF_HEIGHT
from alight_hardware.crazyflies.plant import CrazyfliePlant
from alight_hardware.emulators.emulation import Emulation
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.bench import SwarmBench

_CHECKING_SECONDS, _ARMING_SECONDS, _SETTLING_SECONDS = 6.0, 0.5, 1.5
_LONGEST_WAIT = 0.5  # By the real clock, for cflib's threads.


class EmulatedSwarm(Emulation):
    """The driver uses cflib and real sockets. This is also its clock: each tick of the emulators
    waits until cflib has dealt with what they sent."""

    bench: SwarmBench
    _simulator: SwarmSimulator

    def __init__(
        self,
        simulator: str,
        setup: SwarmSetup,
        faults: Faults = Faults(),
        firmware: Path | None = None,
    ) -> None:
        self._robot, self._faults, self._firmware = setup.robot, faults, firmware
        self._simulator = make_swarm_simulator(simulator, replace(setup, has_autopilot=False))
        self.names, self._connection = self._simulator.names, ExitStack()
        self._driver: CrazyfliePlant | None = None
        self._touched, self._is_frozen = np.zeros(setup.drones, bool), True
        self.is_tracked = np.full(setup.drones, setup.robot.drivers.mocap)
        """By motion capture."""

    @property
    def driver(self) -> CrazyfliePlant:
        if self._driver is None:
            states = self._simulator.truth().states
            self.reset(np.column_stack([states.positions, np.zeros(len(self.names))]), 0)
        assert self._driver is not None
        return self._driver

    def reset(self, starts: Array, seed: int) -> None:
        """The world waits while the driver connects. Drones that start in the air are held there
        until they are armed, and then hover for a moment, in which their controllers trim."""
        stack, self._driver, self._is_frozen = self._connection, None, True
        stack.close()
        self._simulator.reset(starts, seed)
        self.bench = SwarmBench(self._simulator, self._robot, self._faults, 0, self._firmware)
        stack.callback(self.bench.close)
        drivers = self._robot.drivers.model_copy(update=self.bench.addresses)
        robot = self._robot.model_copy(update={"drivers": drivers})
        driver = self._driver = CrazyfliePlant(robot, self.bench.build, self)
        # Closing takes cflib two seconds, which the next flight need not wait for.
        stack.callback(lambda: threading.Thread(target=driver.close, daemon=True).start())
        aloft = np.flatnonzero(starts[:, 2] > robot.radius + 0.002).tolist()
        self.bench.offset[2] = -TAKEOFF_HEIGHT * bool(aloft)
        deadline = self.now() + _CHECKING_SECONDS
        while driver.problems and self.now() < deadline:
            self.sleep(0.1)
        if aloft and driver.problems:
            raise AlightError("; ".join(driver.problems))
        for drone in aloft:
            driver.takeoff(drone)
        self.bench.offset[2] = 0
        self.sleep(_ARMING_SECONDS * bool(aloft))
        self._is_frozen = False
        self.sleep(_SETTLING_SECONDS * bool(aloft))
        self._began_at = self._simulator.time

    def send(self, commands: Commands) -> None:
        self.driver.send(commands)

    def takeoff(self, drone: int) -> None:
        self.driver.takeoff(drone)

    def land(self, drone: int) -> None:
        self.driver.land(drone)

    def emergency(self, drone: int) -> None:
        self.driver.emergency(drone)

    def advance(self, seconds: float) -> SwarmReadings:
        driver = self.driver
        self._touched[:] = False
        self.sleep(seconds)
        return driver.advance(0)

    def truth(self) -> SwarmTruth:
        return self._simulator.truth()._replace(touched=self._touched.copy())

    def sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / FLIGHT_TICK)):
            if (driver := self._driver) is None:
                self.bench.step(is_frozen=True)
                time.sleep(0.002)
                continue
            truth = self._simulator.truth()
            self._touched |= truth.touched
            for drone in np.flatnonzero(self.is_tracked).tolist():
                driver.locate(drone, *(part[drone].tolist() for part in truth.states[:2]))
            driver.stream()
            self._step_and_wait(driver)

    def _step_and_wait(self, driver: CrazyfliePlant) -> None:
        pairs = list(zip(self.bench.antennas, (x.connection for x in driver.drones), strict=True))
        for _, connection in pairs:
            connection.wait_until_sent(_LONGEST_WAIT)
        behind = [antenna.sent - connection.received for antenna, connection in pairs]
        self.bench.step(self._is_frozen)
        deadline = time.monotonic() + _LONGEST_WAIT
        for (antenna, connection), before in zip(pairs, behind, strict=True):
            if connection.crazyflie is None:
                time.sleep(FLIGHT_TICK)  # It is connecting, by the real clock.
                continue
            while antenna.sent - connection.received > before and time.monotonic() < deadline:
                time.sleep(1e-4)
