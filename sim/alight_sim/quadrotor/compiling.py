"""Running each of the family's kernels once, which compiles it."""

import numpy as np

from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.plant import TICK
from alight.robots.loading import load_robot, of_family
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.scenarios import plan_flight
from alight.tasks.swarm.task import SwarmTask
from alight.worlds.room import load_room
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.environment import SwarmEnvironment


def compile_kernels() -> None:
    drone, room = of_family(load_robot("crazyflie"), Quadrotor), load_room("4x4x2")
    flight = plan_flight("own", room, 1, np.random.default_rng(0))
    made = SwarmEnvironment(SwarmTask(drone), drone, LANES, 0, flights=[flight], safety_filter=True)
    made.step(np.zeros((LANES, 3), np.float32))
    for name in ("fast", "pybullet"):
        swarm = make_swarm_simulator(name, SwarmSetup(drone, room, 1))
        swarm.advance(TICK)
        swarm.close()
