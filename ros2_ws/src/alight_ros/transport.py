"""How messages travel: the profiles that alight gives Fast DDS."""

from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from alight_ros.profile_amending import with_udp_only

_UDP_ONLY, _LOOPBACK = (str(Path(__file__).with_name(f"{x}.xml")) for x in ("udp_only", "loopback"))
_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_FOUND_BY_FAST_DDS = "DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml"
_SKIP_FOUND = "SKIP_DEFAULT_XML_FILE"
_KILTEDS_RCLPY = 9


def users_profile(environment: Mapping[str, str]) -> list[str]:
    """The variables that name one, and the files that Fast DDS would find by itself."""
    named = [x for x in _VARIABLES if environment.get(x, "") not in ("", _UDP_ONLY, _LOOPBACK)]
    return named + [name for name in _FOUND_BY_FAST_DDS if Path(name).exists()]


def transport_environment(environment: Mapping[str, str], opens: bool = False) -> dict[str, str]:
    """The variables to set. In Fast DDS's shared memory, a node that is killed or suspended may
    hold a lock, and whoever publishes to it then hangs for a second or two: a driver would not
    stop its robot meanwhile. For a node that `opens` to the network, the loopback profile gives
    way. The user's own profile holds, with that one thing added."""
    if users := users_profile(environment):
        return _amending(environment, users)
    named = [name for name in _VARIABLES if environment.get(name)]
    return {} if named and not opens else dict.fromkeys(named or [_variable()], _UDP_ONLY)


def loopback_environment(binds: bool = True) -> dict[str, str | None]:
    """The variables to set, and with None those to remove, so that no profile but alight's is read:
    another may name peers. Where it `binds`, that one keeps the sockets to loopback."""
    own = {_variable(): _LOOPBACK if binds else _UDP_ONLY, _SKIP_FOUND: "1"}
    return dict.fromkeys(_VARIABLES) | own


def _amending(environment: Mapping[str, str], users: list[str]) -> dict[str, str]:
    """The variables that put amended copies in the place of the profiles that `users` names."""
    found = _FOUND_BY_FAST_DDS[_VARIABLES.index(_variable())]
    named = {name: environment[name] for name in users if name in _VARIABLES}
    if not named and found in users and (amended := with_udp_only(Path(found))):
        return {_variable(): amended, _SKIP_FOUND: "1"}
    return {name: amended for name in named if (amended := with_udp_only(Path(named[name])))}


def _variable() -> str:
    """Before Kilted only the old name is read. From then on it still is, with a warning."""
    rclpy = next(iter(distributions(name="rclpy")), None)
    is_new = rclpy is not None and int(rclpy.version.split(".")[0]) >= _KILTEDS_RCLPY
    return _VARIABLES[not is_new]
