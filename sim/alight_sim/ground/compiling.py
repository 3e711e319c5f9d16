"""Running each of the family's kernels once, which compiles it."""

from alight.plant import TICK, PlantSetup, make_simulator
from alight.robots.ground import Robot
from alight.robots.loading import load_robot, of_family
from alight.tasks.nav.task import NavTask
from alight.worlds.loading import load_world
from alight_sim.nav.environment import NavEnvironment


def compile_kernels() -> None:
    robot = of_family(load_robot("turtlebot3"), Robot)
    world = load_world("moving", robot)
    NavEnvironment(NavTask(robot), robot, 1, 0, [world], safety_filter=True)
    for name in ("fast", "pybullet"):
        simulator = make_simulator(name, PlantSetup(robot, world))
        simulator.advance(TICK)
        simulator.close()
