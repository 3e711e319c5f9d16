"""A ground robot's plants. Each imports only its own engine."""

from dataclasses import replace
from functools import partial
from typing import Any

from alight.core.family import HARDWARE, PlantFactory, calling
from alight.errors import require

_MODULES = {"pybullet": ("pybullet",), "newton": ("newton", "pxr"), "isaac": ("pxr",)}


def _hardware(setup: Any) -> Any:
    from alight_hardware.fitting import fitted
    from alight_hardware.ground.plant import HardwarePlant

    return HardwarePlant(fitted(setup.robot, {}))


def _emulated(simulator: str, setup: Any) -> Any:
    """The real drivers, on emulators of the devices, on that simulator."""
    from alight_hardware.emulators.ground.plant import EmulatedPlant
    from alight_hardware.fitting import fitted

    return EmulatedPlant(simulator, replace(setup, robot=fitted(setup.robot, {})))


BY_NAME: dict[str, PlantFactory] = {
    "pybullet": calling("alight_sim.ground.bullet:BulletPlant"),
    "fast": calling("alight_sim.ground.fast.plant:FastPlant"),
    "gazebo": calling("alight_sim.ground.gazebo.plant:GazeboPlant"),
    "newton": calling("alight_sim.ground.newton.plant:NewtonPlant"),
    "isaac": calling("alight_sim.ground.isaac.plant:IsaacPlant"),
    HARDWARE: _hardware,
    "emulated-fast": partial(_emulated, "fast"),
    "emulated-pybullet": partial(_emulated, "pybullet"),
}


def check_installed(plant: str, isaac_python: str = "") -> None:
    if plant == "gazebo":
        from alight_sim.ground.gazebo.installation import find_gazebo

        find_gazebo()
    if plant == "isaac":
        from alight_sim.ground.isaac.installation import find_python

        find_python(isaac_python)
    require(*_MODULES.get(plant, ()))
