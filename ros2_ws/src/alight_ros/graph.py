"""What the ROS graph tells of other nodes. A `prefix` is that of one robot's topics: `cf0/` or
nothing.

rclpy remaps the name of a topic whose ends it is asked for, so it must not be asked by a name that
is resolved already: that name may be remapped in its turn.
"""

import posixpath
import re
from collections.abc import Iterable, Sequence, Set
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from alight.core.messages import TWIST, TWIST_STAMPED
from alight.core.topics import Topic
from alight_ros.names import FIXED, TELEOP, guard_command, is_name
from alight_ros.parameters import BACKSTOP, GUARD, RELAY, RELAYED

SIMULATOR, REAL_SYSTEM = "_simulator", "_real_system"
"""Hidden topics that carry nothing. To advertise one is to say what one is."""
_TOOL = re.compile(
    r"(^|_)(ros2cli|rviz|rqt|rosbag|foxglove|plotjuggler|echo|recorder|logger|viewer|observer"
    r"|watcher)\d*(_|$)"
)
_NO_BASES = "pilot", "check", GUARD, RELAY, BACKSTOP
_FAST_DDS = [0x01, 0x0F]
Owner = tuple[str, str]


def owner(endpoint: Any) -> Owner:
    return endpoint.node_name, endpoint.node_namespace


def identity(node: Node) -> Owner:
    return node.get_name(), node.get_namespace()


def publishers_of(node: Node, topic: str) -> list[Any]:
    return list(node.get_publishers_info_by_topic(topic))


def ends_at(node: Node, name: str, are_listeners: bool) -> list[Any]:
    """Of the topic that has that full name in the graph, even if this node remaps the name. Their
    types may then be spelt as DDS has them."""
    listeners_of = node.get_subscriptions_info_by_topic
    ask = listeners_of if are_listeners else node.get_publishers_info_by_topic
    is_remapped = node.resolve_topic_name(name) != name
    return list(ask(f"rt{name}", no_mangle=True) if is_remapped else ask(name))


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
    return any(topic in topics for topic in heard_by(node, endpoint))


def heard_by(node: Node, endpoint: Any) -> dict[str, list[str]]:
    """The types of each topic that the endpoint's node subscribes to."""
    try:
        return dict(node.get_subscriber_names_and_types_by_node(*owner(endpoint)))
    except (rclpy_implementation.RCLError, RuntimeError):  # Its name is not known yet, or any more.
        return {}


def types_of(topic: Topic) -> set[str]:
    return {TWIST, TWIST_STAMPED} if topic.type == TWIST_STAMPED else {topic.type}


def offers(
    node: Node, readings: Sequence[Topic], commands: Sequence[Topic] = ()
) -> dict[str, list[str]]:
    """By each topic's name: the full names of those of its type that somebody publishes, or for a
    command, that what may be a base listens to."""
    known = [each for each in node.get_topic_names_and_types() if is_name(each[0])]

    def is_offered(name: str, is_command: bool) -> bool:
        last = posixpath.basename(name)
        is_own = last in (*FIXED, TELEOP) or "ground_truth" in last or "/_" in name
        if is_own and name not in (node.resolve_topic_name(x.name) for x in (*readings, *commands)):
            return False
        ends = ends_at(node, name, is_command)
        return any(not (is_command and (is_tool(x) or x.node_name in _NO_BASES)) for x in ends)

    return {
        topic.name: [x for x, types in known if types_of(topic) & {*types} and is_offered(x, takes)]
        for takes, topics in ((False, readings), (True, commands))
        for topic in topics
    }


def is_relayed(node: Node) -> bool:
    """Whether the node's `cmd_vel` goes to a guard on the robot, and not to the base."""
    return bool(node.resolve_topic_name("cmd_vel").endswith(RELAYED))


def guard_cure(node: Node, cmd_vel: str) -> str:
    """How to put a guard beside the base that takes commands under that full name."""
    names = {"odom": node.resolve_topic_name("odom"), "cmd_vel": cmd_vel}
    own = {x: name for x, name in names.items() if name != posixpath.join(node.get_namespace(), x)}
    command = guard_command(node.get_namespace(), own)
    return f"run `{command}` on the robot, and give the pilot guard:=remote"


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
