"""A swarm's plants. Each imports only its own engine."""

from functools import partial
from typing import Any

from alight.core.family import HARDWARE, PlantFactory, calling


def _hardware(setup: Any) -> Any:
    from alight_hardware.crazyflies.plant import CrazyfliePlant

    return CrazyfliePlant(setup.robot)


def _emulated(simulator: str, setup: Any) -> Any:
    """The real driver, on emulators of the firmware, on that simulator."""
    from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm

    return EmulatedSwarm(simulator, setup)


BY_NAME: dict[str, PlantFactory] = {
    "pybullet": calling("alight_sim.quadrotor.bullet:BulletSwarm"),
    "fast": calling("alight_sim.quadrotor.simulator:FastSwarm"),
    HARDWARE: _hardware,
    "emulated-fast": partial(_emulated, "fast"),
    "emulated-pybullet": partial(_emulated, "pybullet"),
}
