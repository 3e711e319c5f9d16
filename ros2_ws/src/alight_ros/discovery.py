"""Which ROS 2 there is, and how far its discovery reaches."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Literal

Discovery = Literal["auto", "localhost", "network"]

_CHOSEN = "ALIGHT_DISCOVERY"
"""Set for a system's nodes, so that they keep what was decided for the whole system."""
_RANGE, _HUMBLE_ONLY_LOCALHOST = "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY"


def has_rclpy() -> bool:
    return find_spec("rclpy") is not None


def discovery_environment(
    environment: Mapping[str, str], simulated: bool, choice: Discovery = "auto"
) -> dict[str, str]:
    """The variables to set. A simulation must not drive a real robot on the same network, and the
    wheels must not meet another distribution there, so both stay on this host by default."""
    is_sourced = "ROS_DISTRO" in environment
    if choice == "auto":
        # Sourcing ROS sets these two to the whole subnet, so only another value is the user's.
        given = {environment.get(name) for name in (_RANGE, _HUMBLE_ONLY_LOCALHOST)} - {None}
        is_chosen = _CHOSEN in environment or bool(given - {"SUBNET", "0"} if is_sourced else given)
        if is_chosen or (is_sourced and not simulated):
            return {_CHOSEN: "1"}
    is_local = choice != "network"
    if environment.get("ROS_DISTRO") == "humble":
        return {_CHOSEN: "1", _HUMBLE_ONLY_LOCALHOST: str(int(is_local))}
    return {_CHOSEN: "1", _RANGE: "LOCALHOST" if is_local else "SUBNET"}
