"""`python -m alight_sim.precompile` fills the kernels' cache, so that no first run has to."""

from alight.plant import TICK, PlantSetup, make_simulator
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import load_world
from alight_sim.nav.environment import NavEnvironment


def main() -> None:
    print("Compiling the simulator, which takes about half a minute", flush=True)
    robot = load_robot("turtlebot3")
    world = load_world("moving", robot)
    NavEnvironment(NavTask(robot), robot, 1, 0, [world])
    for name in ("fast", "pybullet"):
        simulator = make_simulator(name, PlantSetup(robot, world))
        simulator.advance(TICK)
        simulator.close()


if __name__ == "__main__":
    main()
