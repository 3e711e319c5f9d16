"""The `hardware` plant on emulated devices, as a simulator: for the contract, and for scoring."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from alight.geometry import Pose
from alight.plant import TICK, PlantSetup, Simulator, make_simulator
from alight.readings import Command, PoseFix, Readings, Truth
from alight_hardware.emulators.emulation import Emulation
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.bench import GroundBench
from alight_hardware.emulators.ground.chassis import for_emulation
from alight_hardware.ground.plant import HardwarePlant


class EmulatedPlant(Emulation):
    """The drivers use pyserial and real ptys. It is also their clock: while they wait, the
    emulators run, so a run is repeatable, and as fast as the processor allows."""

    bench: GroundBench
    _simulator: Simulator

    def __init__(
        self,
        simulator: str,
        setup: PlantSetup,
        faults: Faults = Faults(),
        believed: PlantSetup | None = None,
    ) -> None:
        """The drivers go by the `believed` robot, if that is to differ."""
        self._robot, self._believed, self._faults = setup.robot, (believed or setup).robot, faults
        self._robot.drivers.check_any(self._robot.name)
        self._simulator = make_simulator(simulator, for_emulation(setup))
        self._connection = ExitStack()
        self._fix: PoseFix | None = None
        self._is_frozen = self._has_touched = False
        self.reset([Pose()], 0)

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        """The world waits while the devices start up."""
        self._connection.close()
        self._simulator.reset(starts, seed)
        self._is_frozen = True
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self.bench = GroundBench(self._simulator, self._robot, folder, self._faults, seed)
            stack.callback(self.bench.close)
            drivers = self._believed.drivers.model_copy(update=self.bench.addresses)
            robot = self._believed.model_copy(update={"drivers": drivers})
            self.drivers = HardwarePlant(robot, self, starts[0])
            stack.callback(self.drivers.close)
            self._connection = stack.pop_all()
        self._is_frozen = False

    def send(self, command: Command) -> None:
        self.drivers.send(command)

    def advance(self, seconds: float) -> Sequence[Readings]:
        self._fix, self._has_touched = None, False
        (readings,) = self.drivers.advance(seconds)
        return [replace(readings, pose=self._fix)]

    def truth(self) -> Sequence[Truth]:
        return [replace(self._simulator.truth()[0], touched=self._has_touched)]

    def sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self._fix = self.bench.step(self._is_frozen).pose or self._fix
            self._has_touched |= self.bench.chassis.is_touching
