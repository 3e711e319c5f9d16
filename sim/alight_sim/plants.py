"""The entry points of the simulators. Each imports only what the family asked for needs."""

from importlib.util import find_spec

from alight import registry
from alight.errors import AlightError, missing_extra
from alight.flight.plant import SwarmSetup, SwarmSimulator
from alight.plant import PlantSetup, Simulator
from alight_sim.gazebo.installation import find_gazebo
from alight_sim.isaac.installation import find_python

_GROUND_ONLY = ("gazebo", "newton", "isaac")
_MODULES = {"pybullet": ("pybullet",), "newton": ("newton", "pxr"), "isaac": ("pxr",)}


def check_usable(plant: str, is_for_a_swarm: bool = False, isaac_python: str = "") -> None:
    """Refuses a simulator that is unknown, not installed, or for the other family, without
    starting it."""
    registry.load_simulator(plant)
    if is_for_a_swarm and plant in _GROUND_ONLY:
        raise _not_for_swarms(plant)
    if plant == "gazebo":
        find_gazebo()
    if plant == "isaac":
        find_python(isaac_python)
    for module in _MODULES.get(plant, ()):
        if find_spec(module) is None:
            raise missing_extra(module)


def fast(setup: PlantSetup | SwarmSetup) -> Simulator | SwarmSimulator:
    if isinstance(setup, SwarmSetup):
        from alight_sim.quadrotors import FastSwarm

        return FastSwarm(setup)
    from alight_sim.fast.plant import FastPlant

    return FastPlant(setup)


def pybullet(setup: PlantSetup | SwarmSetup) -> Simulator | SwarmSimulator:
    if isinstance(setup, SwarmSetup):
        from alight_sim.bullet.swarm import BulletSwarm

        return BulletSwarm(setup)
    from alight_sim.bullet.plant import BulletPlant

    return BulletPlant(setup)


def gazebo(setup: PlantSetup | SwarmSetup) -> Simulator:
    from alight_sim.gazebo.plant import GazeboPlant

    return GazeboPlant(_on_the_ground("gazebo", setup))


def newton(setup: PlantSetup | SwarmSetup) -> Simulator:
    ground = _on_the_ground("newton", setup)
    from alight_sim.newton.plant import NewtonPlant

    return NewtonPlant(ground)


def isaac(setup: PlantSetup | SwarmSetup) -> Simulator:
    ground = _on_the_ground("isaac", setup)
    from alight_sim.isaac.plant import IsaacPlant

    return IsaacPlant(ground)


def _on_the_ground(plant: str, setup: PlantSetup | SwarmSetup) -> PlantSetup:
    if isinstance(setup, SwarmSetup):
        raise _not_for_swarms(plant)
    return setup


def _not_for_swarms(plant: str) -> AlightError:
    return AlightError(f"plant {plant} is for ground robots. Fly in fast or pybullet")
