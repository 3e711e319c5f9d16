"""Which ROS 2 there is, and how far its discovery reaches."""

import logging
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Literal

from alight.errors import AlightError
from alight_ros.transport import loopback_environment, transport_environment, users_profile

Discovery = Literal["auto", "localhost", "network"]

CHOSEN = "ALIGHT_DISCOVERY"
"""Set for a system's nodes, so that they keep what was decided for the whole system."""
_RANGE, _ONLY_LOCALHOST = "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"
_MIDDLEWARE, _FAST_DDS = "RMW_IMPLEMENTATION", "rmw_fastrtps_cpp"
_WAYS_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTDDS_ENVIRONMENT_FILE",
    "CYCLONEDDS_URI",
)
"""Each can lead to another host, whatever the range is."""
_log = logging.getLogger(__name__)


def has_rclpy() -> bool:
    return find_spec("rclpy") is not None


def settled(choice: Discovery, has_plant: bool) -> Discovery:
    """A simulation must not drive a robot elsewhere, and drivers must not obey a node elsewhere."""
    return "localhost" if choice == "auto" and has_plant else choice


def process_environment(environment: Mapping[str, str], choice: Discovery) -> dict[str, str]:
    """The variables that a process must have before it imports rclpy, which loads the middleware.
    Zenoh's routers forward to whatever they are linked to, so it cannot be kept to one host."""
    replaces_zenoh = choice == "localhost" and _is_zenoh(environment.get(_MIDDLEWARE, ""))
    return {CHOSEN: choice} | ({_MIDDLEWARE: _FAST_DDS} if replaces_zenoh else {})


def dds_environment(
    environment: Mapping[str, str], choice: Discovery, middleware: str
) -> dict[str, str | None]:
    """The variables to set before rclpy starts, and with None those to remove. `middleware` is the
    name of the RMW implementation that it has loaded."""
    is_humble = environment.get("ROS_DISTRO") == "humble"
    if choice == "localhost":
        return dict.fromkeys(_WAYS_OUT) | _confining(middleware, is_humble)
    changes: dict[str, str | None] = {**transport_environment(environment, choice == "network")}
    if choice == "network":
        changes |= {_ONLY_LOCALHOST: "0"} if is_humble else {_RANGE: "SUBNET"}
    elif not environment.keys() & {"ROS_DISTRO", _RANGE, _ONLY_LOCALHOST}:
        changes[_RANGE] = "LOCALHOST"  # The wheels must not meet another distribution.
    return changes


def warn_of_confinement(environment: Mapping[str, str]) -> None:
    """For a system that is to stay on this host: of the user's settings that it does without."""
    zenoh = [_MIDDLEWARE] * _is_zenoh(environment.get(_MIDDLEWARE, ""))
    if unused := [*filter(environment.get, _WAYS_OUT), *users_profile(environment), *zenoh]:
        _log.warning(
            "this system stays on this host, so it runs without %s. A tool that does not see it "
            "must do the same, as `alight teleop --discovery localhost` does. To reach other "
            "hosts, add discovery:=network",
            ", ".join(unused),
        )


def _confining(middleware: str, is_humble: bool) -> dict[str, str | None]:
    if _is_zenoh(middleware):
        raise AlightError(
            f"this node must stay on this host, and {middleware} cannot. Set "
            f"{_MIDDLEWARE}={_FAST_DDS}, or {CHOSEN}=network to reach other hosts"
        )
    if is_humble:  # Its switch binds the sockets to loopback by itself.
        return loopback_environment(binds=False) | {_ONLY_LOCALHOST: "1"}
    # With LOCALHOST, Fast DDS would listen on every interface, and answer any robot that has this
    # host for a static peer. Humble's switch, if set, would override the range.
    reach = "SYSTEM_DEFAULT" if "fastrtps" in middleware else "LOCALHOST"
    return loopback_environment() | {_RANGE: reach, _ONLY_LOCALHOST: None}


def _is_zenoh(middleware: str) -> bool:
    return "zenoh" in middleware
