"""What the ROS graph tells of other nodes. A `prefix` is that of one robot's topics: `cf0/` or
nothing."""

import re
from collections.abc import Iterable, Set
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

SIMULATOR, REAL_SYSTEM = "_simulator", "_real_system"
"""Hidden topics that carry nothing. To advertise one is to say what one is."""
_TOOL = re.compile(
    r"(^|_)(ros2cli|rviz|rqt|rosbag|foxglove|plotjuggler|echo|recorder|logger|viewer|observer"
    r"|watcher)\d*(_|$)"
)
_FAST_DDS = [0x01, 0x0F]
Owner = tuple[str, str]


def owner(endpoint: Any) -> Owner:
    return endpoint.node_name, endpoint.node_namespace


def identity(node: Node) -> Owner:
    return node.get_name(), node.get_namespace()


def publishers_of(node: Node, topic: str) -> list[Any]:
    return list(node.get_publishers_info_by_topic(node.resolve_topic_name(topic)))


def count_publishers(node: Node, topic: str) -> int:
    return int(node.count_publishers(node.resolve_topic_name(topic)))


def without(endpoints: Iterable[Any], owners: Iterable[Owner]) -> list[Any]:
    """One of each owner's: a second node of the same name is a stranger like any other."""
    left = list(endpoints)
    for each in owners:
        if each in (found := list(map(owner, left))):
            del left[found.index(each)]
    return left


def is_tool(endpoint: Any) -> bool:
    """Whether its node's name says that it only shows or records."""
    return bool(_TOOL.search(endpoint.node_name))


def listens_to(node: Node, endpoint: Any, topics: Set[str]) -> bool:
    """Whether the endpoint's node subscribes to any of those resolved names."""
    try:
        heard = node.get_subscriber_names_and_types_by_node(*owner(endpoint))
    except (rclpy_implementation.RCLError, RuntimeError):  # Its name is not known yet, or any more.
        return False
    return any(topic in topics for topic, _ in heard)


def sign_of_real_robot(node: Node, prefix: str, reading: str = "odom") -> str:
    """The topic or service of a plant's that more nodes offer than there are simulators. Empty if
    there is none. `reading` is a topic that each plant of the family publishes."""
    simulators = count_publishers(node, prefix + SIMULATOR)
    for topic in dict.fromkeys((reading, "odom", "scan")):
        if count_publishers(node, prefix + topic) > simulators:
            return str(node.resolve_topic_name(prefix + topic))
    if prefix and hasattr(node, "count_services"):  # Humble cannot count them.
        service = str(node.resolve_service_name(f"{prefix}takeoff"))
        return service if node.count_services(service) > simulators else ""
    return ""


def host_of(endpoint: Any) -> tuple[int, ...] | None:
    """Fast DDS begins an id with its vendor's and a hash of the host's addresses. With any other
    middleware, the host is not known."""
    gid = list(endpoint.endpoint_gid)
    return tuple(gid[2:4]) if gid[:2] == _FAST_DDS else None
