"""The entry points of the plants. Each serves both families, and imports only the one asked for."""

from dataclasses import replace
from functools import partial

from alight.flight.plant import SwarmPlant, SwarmSetup, SwarmSimulator
from alight.plant import Plant, PlantSetup, Simulator
from alight_hardware.fitting import fitted


def hardware(setup: PlantSetup | SwarmSetup) -> Plant | SwarmPlant:
    if isinstance(setup, SwarmSetup):
        from alight_hardware.crazyflies.plant import CrazyfliePlant

        return CrazyfliePlant(setup.robot)
    from alight_hardware.ground import HardwarePlant

    return HardwarePlant(fitted(setup.robot, {}))


def _emulated(simulator: str, setup: PlantSetup | SwarmSetup) -> Simulator | SwarmSimulator:
    """The real drivers, on emulators of the devices, on that simulator."""
    if isinstance(setup, SwarmSetup):
        from alight_hardware.emulators.swarm_plant import EmulatedSwarm

        return EmulatedSwarm(simulator, setup)
    from alight_hardware.emulators.ground_plant import EmulatedPlant

    return EmulatedPlant(simulator, replace(setup, robot=fitted(setup.robot, {})))


emulated_fast, emulated_pybullet = partial(_emulated, "fast"), partial(_emulated, "pybullet")
