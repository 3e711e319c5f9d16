"""A ground robot's plants. Each imports only its own engine."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from alight.core.family import HARDWARE, PlantFactory
from alight.errors import missing_extra

_MODULES = {"pybullet": ("pybullet",), "newton": ("newton", "pxr"), "isaac": ("pxr",)}


def _simulator(path: str, setup: Any) -> Any:
    return resolve_name(f"alight_sim.ground.{path}")(setup)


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
    "pybullet": partial(_simulator, "bullet:BulletPlant"),
    "fast": partial(_simulator, "fast.plant:FastPlant"),
    "gazebo": partial(_simulator, "gazebo.plant:GazeboPlant"),
    "newton": partial(_simulator, "newton.plant:NewtonPlant"),
    "isaac": partial(_simulator, "isaac.plant:IsaacPlant"),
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
    for module in _MODULES.get(plant, ()):
        if find_spec(module) is None:
            raise missing_extra(module)
