"""A swarm's plants. Each imports only its own engine."""

from functools import partial
from typing import Any

from alight.core.family import HARDWARE, PlantFactory


def _pybullet(setup: Any) -> Any:
    from alight_sim.quadrotor.bullet import BulletSwarm

    return BulletSwarm(setup)


def _fast(setup: Any) -> Any:
    from alight_sim.quadrotor.simulator import FastSwarm

    return FastSwarm(setup)


def _hardware(setup: Any) -> Any:
    from alight_hardware.crazyflies.plant import CrazyfliePlant

    return CrazyfliePlant(setup.robot)


def _emulated(simulator: str, setup: Any) -> Any:
    """The real driver, on emulators of the firmware, on that simulator."""
    from alight_hardware.emulators.quadrotor.plant import EmulatedSwarm

    return EmulatedSwarm(simulator, setup)


BY_NAME: dict[str, PlantFactory] = {
    "pybullet": _pybullet,
    "fast": _fast,
    HARDWARE: _hardware,
    "emulated-fast": partial(_emulated, "fast"),
    "emulated-pybullet": partial(_emulated, "pybullet"),
}
