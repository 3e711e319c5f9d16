"""The node of a swarm's simulator."""

from contextlib import ExitStack

import numpy as np
from rclpy.node import Node

from alight.flight.plant import FLIGHT_TICK, SwarmSetup, make_swarm_simulator
from alight.robots import Quadrotor, of_family
from alight.tasks.swarm.places import pads_in
from alight.worlds.room import load_room
from alight_ros.cameras import SimulatedCameras
from alight_ros.description import publish_description
from alight_ros.nodes.operator import OperatorNode
from alight_ros.nodes.swarm_topics import SwarmTopics
from alight_ros.parameters import SIMULATED, SwarmPlantParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_sim.swarm_operator import ScriptedSwarmOperator


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, SwarmPlantParameters)
    robot, count = of_family(robot_named(parameters.robot), Quadrotor), parameters.drones
    room = load_room(parameters.world, parameters.share_of_pillars, parameters.seed)
    setup = SwarmSetup(robot, room, count, parameters.randomise, parameters.window)
    simulator = make_swarm_simulator(parameters.plant, setup)
    stack.callback(simulator.close)
    simulator.advance(FLIGHT_TICK)  # It compiles the kernels, which must not hold up a real step.
    pads = pads_in(room, count, robot.radius, np.random.default_rng(parameters.seed))
    simulator.reset(np.column_stack([pads, np.zeros(count)]), parameters.seed)
    plant = SwarmTopics(node, simulator, parameters)
    publish_description(node, robot)
    node.get_logger().info(f"{count} x {robot.name} are in {room.name}, on {parameters.plant}")
    prefixes = [f"{name}/" for name in simulator.names]
    cameras = SimulatedCameras(node, simulator, robot.camera, prefixes)
    plant.after_readings = lambda: cameras.keep_up(simulator.time)
    if parameters.operator == "none":
        return [node]
    scripted = ScriptedSwarmOperator(room, robot, parameters.seed)
    operator = OperatorNode(
        node.get_namespace(),
        prefixes,
        lambda status: scripted.react(simulator.time, simulator.truth(), status),
    )
    plant.before_readings = lambda: operator.react(simulator.time)
    return [node, operator]


def main() -> None:
    run_nodes(_build, SIMULATED, many_topics=True)


if __name__ == "__main__":
    main()
