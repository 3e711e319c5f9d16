"""The node of a ground robot's simulator."""

from contextlib import ExitStack

from rclpy.node import Node

from alight.plant import TICK, PlantSetup, make_simulator
from alight.robots import Robot, of_family
from alight_ros.cameras import SimulatedCameras
from alight_ros.description import publish_description
from alight_ros.nodes.operator import OperatorNode
from alight_ros.nodes.plant_topics import PlantTopics
from alight_ros.parameters import SIMULATED, PlantParameters, places_in, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_sim.scripted_operator import ScriptedOperator


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, PlantParameters)
    robot = of_family(robot_named(parameters.robot), Robot)
    world, start = parameters.place(robot)
    setup = PlantSetup(
        robot,
        world,
        parameters.pose,
        window=parameters.window,
        isaac_python=parameters.isaac_python,
        mats=places_in(parameters.stations),
    )
    simulator = make_simulator(parameters.plant, setup)
    stack.callback(simulator.close)
    # One step compiles the kernels, which must not hold up the first real one.
    simulator.advance(TICK)
    simulator.reset([start], parameters.seed)
    fitted = {"scan", "odom", *["contact"] * robot.bumper, *["pose"] * parameters.pose}
    topics = PlantTopics(node, simulator, fitted, parameters)
    publish_description(node, robot)
    place = ",".join(f"{each:.3g}" for each in start)
    node.get_logger().info(f"{robot.name} is in {world.name} at {place}, on {parameters.plant}")
    cameras = SimulatedCameras(node, simulator, robot.camera, [""])
    topics.after_readings = lambda: cameras.keep_up(simulator.time)
    if parameters.operator == "none":
        return [node]
    scripted = ScriptedOperator(world, robot, parameters.seed, mats=setup.mats)
    operator = OperatorNode(
        node.get_namespace(), [""], lambda status: {0: scripted.react(simulator.truth()[0], status)}
    )
    topics.before_readings = lambda: operator.react(simulator.time)
    return [node, operator]


def main() -> None:
    run_nodes(_build, SIMULATED)


if __name__ == "__main__":
    main()
