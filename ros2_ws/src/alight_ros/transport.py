"""How messages travel between the nodes of one host."""

from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

_PROFILE = Path(__file__).with_name("udp_only.xml")
_VARIABLE, _OLD_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_FOUND_BY_FAST_DDS = "DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml"
_KILTEDS_RCLPY = 9


def transport_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to set, unless the user has a profile. In Fast DDS's shared memory, a node that
    is killed or suspended may hold a lock, and whoever publishes to it then hangs for a second or
    two: a driver would not stop its robot meanwhile."""
    is_named = environment.get(_VARIABLE) or environment.get(_OLD_VARIABLE)
    if is_named or any(Path(name).exists() for name in _FOUND_BY_FAST_DDS):
        return {}
    # Before Kilted only the old name is read. From then on it still is, with a warning.
    rclpy = next(iter(distributions(name="rclpy")), None)
    is_new = rclpy is not None and int(rclpy.version.split(".")[0]) >= _KILTEDS_RCLPY
    return {_VARIABLE if is_new else _OLD_VARIABLE: str(_PROFILE)}
