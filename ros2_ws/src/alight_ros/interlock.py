"""A simulation ends beside a real robot that has the same topics, whichever began first."""

import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack

from rclpy.node import Node

from alight.core.messages import BOOL
from alight.errors import AlightError
from alight_ros import graph
from alight_ros.gate import conflict_over, is_in_a_simulation
from alight_ros.side_node import side_node
from alight_ros.topics import Publisher, every, patience_for

_POLL_SECONDS = 0.1
_SIMULATOR_GOES_FIRST = 1.0
"""Seconds for which its system's other nodes leave it to the simulator to say why all end. Their
gates are shut meanwhile."""


def announce_real_system(stack: ExitStack) -> None:
    """By a hidden node, which is there before the process's own has loaded or connected."""
    Publisher(side_node(stack, f"_real_system_{os.getpid()}"), BOOL, graph.REAL_SYSTEM)


def announce_simulator(node: Node, prefixes: Sequence[str], reading: str = "odom") -> None:
    """Call it just before the robots' topics are made, so that none is made beside a real one."""
    if conflict := _conflict(node, prefixes, reading):
        raise AlightError(conflict)
    give_way(node, prefixes, 0.0, reading)
    for prefix in prefixes:
        Publisher(node, BOOL, prefix + graph.SIMULATOR)


def give_way(
    node: Node,
    prefixes: Sequence[str] = ("",),
    after: float = _SIMULATOR_GOES_FIRST,
    reading: str = "odom",
) -> None:
    """Has the node's executor raise AlightError once a real robot has been seen for `after`
    seconds, and at least twice: a simulator that leaves does not lose all of its topics at once."""
    since = math.inf

    def look() -> None:
        nonlocal since
        if not (conflict := _conflict(node, prefixes, reading)):
            since = math.inf
        elif time.monotonic() - since >= after:
            raise AlightError(conflict)
        else:
            since = min(since, time.monotonic())

    every(node, _POLL_SECONDS * patience_for(len(prefixes)), look)


def ambiguity(node: Node) -> str:
    """For an operator's node: says so while its orders would reach both a simulation and a real
    robot. It may see the two while they do not see each other."""
    if not any(graph.count_publishers(node, x + graph.SIMULATOR) for x in ("", "cf0/")):
        return ""
    if not graph.sign_of_real_robot(node, "") and graph.count_publishers(node, "status") < 2:
        return ""
    return "a simulation and another robot both listen: end one, or give --discovery localhost"


def _conflict(node: Node, prefixes: Sequence[str], reading: str) -> str:
    if is_in_a_simulation() and graph.count_publishers(node, graph.REAL_SYSTEM):
        return conflict_over(f"the namespace {node.get_namespace()}")
    signs = (graph.sign_of_real_robot(node, prefix, reading) for prefix in prefixes)
    return next((conflict_over(sign) for sign in signs if sign), "")
