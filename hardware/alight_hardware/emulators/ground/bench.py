"""A ground robot's devices, emulated together."""

from pathlib import Path

import numpy as np

from alight.core import registry
from alight.errors import AlightError
from alight.plant import TICK, Simulator
from alight.readings import Readings
from alight.robots.ground import Robot
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.cable import Cable
from alight_hardware.emulators.ground.chassis import Chassis
from alight_hardware.emulators.ground.firmware import Firmware


class GroundBench:
    """The ports are `base` and `lidar` in `folder`. The simulator must be built `for_emulation`."""

    tick = TICK

    def __init__(
        self, simulator: Simulator, robot: Robot, folder: Path, faults: Faults, seed: int = 0
    ) -> None:
        self.faults, self._ticks = faults, 0
        self.chassis = Chassis(simulator, robot, faults.miswired)
        names = {"base": robot.drivers.base, "lidar": robot.drivers.lidar}
        self.firmware: dict[str, Firmware] = {
            role: registry.load("emulator", name)(self.chassis)
            for role, name in names.items()
            if name
        }
        paths = {role: folder / role for role in self.firmware}
        for path in paths.values():
            # A link to an unplugged device is the user's. One to a pty is a killed emulator's.
            if path.exists() or (path.is_symlink() and path.readlink().parent != Path("/dev/pts")):
                raise AlightError(f"{path} is in use. Choose another folder for the ports")
        self.addresses = {f"{role}_port": str(path) for role, path in paths.items()}
        """As launch arguments, and keys of the robot file's `drivers`."""
        rng = np.random.default_rng(seed)
        self._cables = [Cable(paths[role], each, rng) for role, each in self.firmware.items()]

    @property
    def time(self) -> float:
        return self._ticks * TICK

    def step(self, is_frozen: bool = False) -> Readings:
        """One TICK, for the devices alone if the world `is_frozen`. Returns the simulator's own."""
        for cable in self._cables:
            cable.deliver(self.time, self.faults)
        self._ticks += 1
        readings = Readings() if is_frozen else self.chassis.move(self.time)
        for cable in self._cables:
            cable.collect(self.time, self.faults)
        return readings

    def close(self) -> None:
        for cable in self._cables:
            cable.close()
