"""`python -m alight_sim.precompile` fills the kernels' cache, so that no first run has to."""

import numpy as np

from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.plant import TICK, PlantSetup, make_simulator
from alight.robots import Quadrotor, Robot, load_robot, of_family
from alight.tasks.nav.task import NavTask
from alight.tasks.swarm.scenarios import plan_flight
from alight.tasks.swarm.task import SwarmTask
from alight.worlds import load_world
from alight.worlds.room import load_room
from alight_sim.nav.environment import NavEnvironment
from alight_sim.quadrotor.fast.records import LANES
from alight_sim.swarm.environment import SwarmEnvironment


def compile_driving() -> None:
    robot = of_family(load_robot("turtlebot3"), Robot)
    world = load_world("moving", robot)
    NavEnvironment(NavTask(robot), robot, 1, 0, [world])
    for name in ("fast", "pybullet"):
        simulator = make_simulator(name, PlantSetup(robot, world))
        simulator.advance(TICK)
        simulator.close()


def compile_flying() -> None:
    drone, room = of_family(load_robot("crazyflie"), Quadrotor), load_room("4x4x2")
    flight = plan_flight("own", room, 1, np.random.default_rng(0))
    SwarmEnvironment(SwarmTask(drone), drone, LANES, 0, flights=[flight])
    for name in ("fast", "pybullet"):
        swarm = make_swarm_simulator(name, SwarmSetup(drone, room, 1))
        swarm.advance(TICK)
        swarm.close()


def main() -> None:
    print("Compiling the simulator, which takes a minute or two", flush=True)
    compile_driving()
    compile_flying()


if __name__ == "__main__":
    main()
