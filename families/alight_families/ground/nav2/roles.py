"""The nodes of Nav2 that the pilot can stand in for, and whether the real ones are there."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from rclpy.node import Node

from alight.core.messages import Fields
from alight_families.ground.nav2.action import Action
from alight_families.ground.nav2.actions import (
    FollowPath,
    FollowWaypoints,
    NavigateThroughPoses,
    NavigateToPose,
)

CLEAR = "nav2_msgs/srv/ClearEntireCostmap"
_GET_STATE = "lifecycle_msgs/srv/GetState"
ANSWERS: Mapping[str, Fields] = {
    _GET_STATE: {"current_state": {"id": 3, "label": "active"}},
    "std_srvs/srv/Trigger": {"success": True},
    CLEAR: {"success": True},  # Only Lyrical's has that field.
}


class Role(NamedTuple):
    node: str
    actions: tuple[type[Action], ...] = ()
    service: tuple[str, str] | None = None
    """The name and type of one without which Nav2's clients would wait for ever."""


NAVIGATOR = Role(
    "bt_navigator", (NavigateToPose, NavigateThroughPoses), ("bt_navigator/get_state", _GET_STATE)
)
# Nav2's stock behaviour trees do not load without this service.
CONTROLLER = Role(
    "controller_server", (FollowPath,), ("local_costmap/clear_entirely_local_costmap", CLEAR)
)
_FOLLOWER = Role("waypoint_follower", (FollowWaypoints,))
_PLANNER = Role("planner_server", (), ("global_costmap/clear_entirely_global_costmap", CLEAR))
_MANAGER = Role(  # RViz's panel asks it before it shows its buttons.
    "lifecycle_manager_navigation",
    (),
    ("lifecycle_manager_navigation/is_active", "std_srvs/srv/Trigger"),
)
LOCALISER = Role("amcl", (), ("amcl/get_state", _GET_STATE))


def vacant_roles(node: Node, choice: str, is_simulated: bool, held: Collection[Role]) -> set[Role]:
    """Of those that the parameter `actions` allows. This process serves the `held` ones already.
    A node of Nav2 counts from its start, since it makes its servers only when it is configured."""

    def is_served(role: Role) -> bool:
        return any(servers_of(node, each.name) > (role in held) for each in role.actions)

    if choice == FollowPath.name:
        return set() if is_served(CONTROLLER) else {CONTROLLER}
    here = node.get_namespace()
    nodes = {name for name, namespace in node.get_node_names_and_namespaces() if namespace == here}
    roles = [NAVIGATOR, CONTROLLER, _FOLLOWER, _PLANNER, _MANAGER, *[LOCALISER] * is_simulated]
    vacant = {role for role in roles if role.node not in nodes and not is_served(role)}
    return {role for role in vacant if role.actions or NAVIGATOR in vacant}


def is_for_nav2(node: Node, topic: str, held: Collection[Role]) -> bool:
    """Whether a message on `goal_pose` or `plan` is Nav2's own affair, of which the pilot hears
    through `follow_path`. Otherwise it could pre-empt that action, or outlive a cancel."""
    if CONTROLLER not in held or not node.count_subscribers(_status_of(node, FollowPath.name)):
        return False
    has_navigator = servers_of(node, NavigateToPose.name) > (NAVIGATOR in held)
    return has_navigator or (topic == "plan" and servers_of(node, "compute_path_to_pose") > 0)


def servers_of(node: Node, action: str) -> int:
    return int(node.count_publishers(_status_of(node, action)))


def _status_of(node: Node, action: str) -> str:
    return f"{node.resolve_topic_name(action)}/_action/status"
