"""The entry points of the simulators. Each serves both families, and imports only the one asked
for."""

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
