"""When a system is over. The Python of `ros2 launch` imports this, so it needs no library."""

from collections.abc import Mapping, Set

from alight.errors import WRONG_INPUT_STATUS


def has_ended(essential: Set[str], statuses: Mapping[str, int]) -> bool:
    """From the names of the essential nodes, and the exit statuses of the nodes that have exited.
    A crash ends only its node; a wrong input or a request to stop ends all."""
    return (
        essential <= statuses.keys()
        or WRONG_INPUT_STATUS in statuses.values()
        or any(statuses.get(name) == 0 for name in essential)
    )
