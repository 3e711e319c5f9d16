"""What robot_state_publisher would say of the robot, for RViz and Foxglove to draw it."""

from rclpy.node import Node

from alight.core.family import family_of
from alight.core.messages import STRING
from alight.export.urdf import to_urdf
from alight.readings import LIDAR_FRAME
from alight.robots.model import RobotModel
from alight_ros.tf import publish_mounts
from alight_ros.topics import LATCHED, Publisher


def publish_description(node: Node, robot: RobotModel, has_lidar: bool = True) -> None:
    """Where the lidar is another node's, so is its frame."""
    if (links := family_of(robot).tools().links(robot)) is None:
        return
    parts = [x for x in (*links.parts, *links.frames) if has_lidar or x.name != LIDAR_FRAME]
    urdf = to_urdf(robot.name, parts)
    Publisher(node, STRING, "robot_description", LATCHED).publish({"data": urdf})
    publish_mounts(node, parts[1:])
