"""The node of the Crazyflies' driver."""

import threading
from contextlib import ExitStack
from functools import partial

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core.messages import POSE, Message, xyz_of, xyzw_of
from alight.plant import TICK
from alight.quadrotor.onboard import Build
from alight.robots.loading import of_family
from alight.robots.quadrotor import Quadrotor
from alight.util.signals import interruptible
from alight_families.quadrotor.parameters import SwarmDriverParameters
from alight_families.quadrotor.topics import CMD_ROTORS, QuadrotorTopics
from alight_hardware.crazyflies.plant import CrazyfliePlant
from alight_ros.description import publish_description
from alight_ros.diagnostics import publish_problems
from alight_ros.parameters import REAL, robot_named
from alight_ros.ports.plant_bridge import PlantBridge
from alight_ros.running import read_parameters, run_nodes
from alight_ros.topics import NEWEST_ONLY, subscribe


def _follow_motion_capture(stack: ExitStack, plant: CrazyfliePlant, owner: Node) -> None:
    """In a thread, since drones still need it while they land, after the node has ended."""
    node = Node("mocap_listener", namespace=owner.get_namespace(), use_global_arguments=False)
    executor, ending = SingleThreadedExecutor(), threading.Event()

    def hear(drone: int, message: Message) -> None:
        plant.locate(drone, xyz_of(message.pose.position), xyzw_of(message.pose.orientation))

    def spin() -> None:
        while not ending.is_set():
            executor.spin_once(timeout_sec=0.1)

    for drone, name in enumerate(plant.names):
        topic = owner.resolve_topic_name(f"{name}/mocap")  # So that it can be remapped.
        subscribe(node, POSE, topic, partial(hear, drone), NEWEST_ONLY)
    executor.add_node(node)
    (thread := threading.Thread(target=spin)).start()
    stack.callback(thread.join)
    stack.callback(ending.set)


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, SwarmDriverParameters)
    robot = of_family(robot_named(parameters.robot), Quadrotor)
    build = Build(*map(int, parameters.build.split())) if parameters.build else None
    publish_description(node, robot)
    node.get_logger().info("connecting to the drones")
    with interruptible():
        plant = CrazyfliePlant(robot, build)
    if robot.drivers.mocap:
        _follow_motion_capture(stack, plant, node)
    stack.callback(plant.close)
    table = QuadrotorTopics(plant.names)
    PlantBridge(node, plant, table, parameters.stamped, {CMD_ROTORS}, is_simulated=False).poll(TICK)
    node.has_many_topics = True
    for name, drone in zip(plant.names, plant.drones, strict=True):
        node.get_logger().info(f"{name} is {drone.connection.member.uri}")
    publish_problems(node, lambda: plant.problems, "all drones are ready")
    return [node]


def main() -> None:
    run_nodes(_build, REAL)


if __name__ == "__main__":
    main()
