"""The node of a ground robot's hardware drivers."""

from contextlib import ExitStack

from rclpy.node import Node

from alight.export.parts import lidar_part
from alight.robots import Robot, of_family
from alight.signals import interruptible
from alight_hardware.ground import HardwarePlant
from alight_ros.description import publish_description
from alight_ros.diagnostics import publish_problems
from alight_ros.nodes.hands import listen_for_estops
from alight_ros.nodes.plant_topics import PlantTopics
from alight_ros.parameters import REAL, DriverParameters, PacingParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_ros.tf import publish_mounts


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, DriverParameters)
    robot = of_family(robot_named(parameters.robot), Robot)
    devices = " and ".join(filter(None, (robot.drivers.base, robot.drivers.lidar)))
    node.get_logger().info(f"connecting to {devices}")
    with interruptible():
        plant = HardwarePlant(robot)
    stack.callback(plant.close)
    topics = PlantTopics(node, plant, plant.topics, PacingParameters(stamped=parameters.stamped))
    held: dict[str, bool] = {}  # Here an emergency stop binds every sender, and not only the pilot.
    topics.is_held = lambda: any(held.values())
    if robot.drivers.base:
        listen_for_estops(node, "", lambda topic, message: held.update({topic: message.data}))

    def problems() -> list[str]:
        stops = (f"{x} is true, so the wheels are held until it is false" for x in held if held[x])
        return [*plant.problems, *stops]

    if robot.drivers.base:
        publish_description(node, robot, has_lidar=bool(robot.drivers.lidar))
    else:  # The rest of the robot is another node's to describe.
        publish_mounts(node, [lidar_part(robot.lidar)])
    publish_problems(node, problems, f"connected to {devices}")
    return [node]


def main() -> None:
    run_nodes(_build, REAL)


if __name__ == "__main__":
    main()
