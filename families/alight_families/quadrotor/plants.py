"""A swarm's plants. Each imports only its own engine."""

from functools import partial
from typing import Any

from alight.core.family import HARDWARE, PlantFactory, calling


def _hardware(setup: Any) -> Any:
    from alight_hardware.crazyflies.plant import CrazyfliePlant

    return CrazyfliePlant(setup.robot)


_emulated = calling("alight_hardware.emulators.quadrotor.plant:EmulatedSwarm")
"""The real driver, on emulators of the firmware, on the simulator that it is given."""
BY_NAME: dict[str, PlantFactory] = {
    "pybullet": calling("alight_sim.quadrotor.bullet:BulletSwarm"),
    "fast": calling("alight_sim.quadrotor.simulator:FastSwarm"),
    HARDWARE: _hardware,
    "emulated-fast": partial(_emulated, "fast"),
    "emulated-pybullet": partial(_emulated, "pybullet"),
}
