"""What robot_state_publisher would say of the robot, for RViz and Foxglove to draw it."""

from rclpy.node import Node

from alight.core.messages import STRING
from alight.export.parts import camera_part, parts_of
from alight.export.urdf import to_urdf
from alight.readings import LIDAR_FRAME
from alight.robots import AnyRobot, Quadrotor, Robot
from alight_ros.tf import publish_mounts
from alight_ros.topics import LATCHED, Publisher


def publish_description(node: Node, robot: AnyRobot, has_lidar: bool = True) -> None:
    """Where the lidar is another node's, so is its frame."""
    if not isinstance(robot, Robot | Quadrotor):
        return
    parts = [part for part in parts_of(robot) if has_lidar or part.name != LIDAR_FRAME]
    parts += [camera_part(robot)] if robot.camera and isinstance(robot, Robot) else []
    urdf = to_urdf(robot.name, parts)
    Publisher(node, STRING, "robot_description", LATCHED).publish({"data": urdf})
    publish_mounts(node, parts[1:])
