"""The entry points of the simulators. Each imports only what the family asked for needs."""

from alight.errors import AlightError
from alight.flight.plant import SwarmSetup, SwarmSimulator
from alight.plant import PlantSetup, Simulator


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
        raise AlightError(f"plant {plant} is for ground robots. Fly in fast or pybullet")
    return setup
