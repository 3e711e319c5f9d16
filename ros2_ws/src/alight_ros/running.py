"""A node's life as a process."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast, get_args

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import get_rmw_implementation_identifier

from alight.errors import AlightError, exit_on_wrong_input, suggest
from alight.util.settings import validate
from alight.util.signals import stop_event
from alight_ros.discovery import CHOSEN, Discovery, dds_environment, settled
from alight_ros.gate import is_in_a_simulation
from alight_ros.interlock import announce_real_system, give_way
from alight_ros.parameters import PLANT_KIND, REAL, Parameters

AnyParameters = TypeVar("AnyParameters", bound=Parameters)


def read_parameters(node: Node, model: type[AnyParameters]) -> AnyParameters:
    """Declares the model's fields as read-only parameters, and validates what they were set to."""
    descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
    values = {}
    for name, field in model.model_fields.items():
        if not node.has_parameter(name):
            node.declare_parameter(name, None if field.is_required() else field.default, descriptor)
        if (value := node.get_parameter(name).value) is not None:
            values[name] = value
    return validate(model, values, f"parameters of {node.get_name()}")


def configure_dds(has_plant: bool, discovery: Discovery = "auto") -> None:
    """For this process, before rclpy starts. With "auto", its system's choice holds."""
    if discovery == "auto":
        discovery = cast(Discovery, os.environ.get(CHOSEN) or "auto")
    if discovery not in (choices := get_args(Discovery)):
        raise AlightError(f"unknown {CHOSEN} '{discovery}': {suggest(discovery, choices)}")
    choice, middleware = settled(discovery, has_plant), get_rmw_implementation_identifier()
    for name, value in dds_environment(os.environ, choice, middleware).items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


@contextmanager
def ros_session(
    has_plant: bool, arguments: Sequence[str] | None = None
) -> Iterator[threading.Event]:
    """Yields an event that SIGINT, SIGTERM and SIGHUP set. rclpy's own handlers would shut the
    context down at once, before a node could send its last command to stop."""
    configure_dds(has_plant)
    stopping = stop_event()
    rclpy.init(args=list(arguments or sys.argv), signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stopping
    finally:
        rclpy.try_shutdown()


def events_executor() -> Any:
    """The usual executor goes through all of a node's entities in each wait. Humble lacks this."""
    try:
        from rclpy.experimental import EventsExecutor
    except ImportError:
        return SingleThreadedExecutor()
    return EventsExecutor()


def run_nodes(build: Callable[[ExitStack], Sequence[Node]], plant_kind: str = "") -> None:
    """Spins the nodes that `build` makes until a signal comes, then unwinds what it stacked.
    `plant_kind` is SIMULATED for a simulator's process, and REAL for that of drivers. A node
    that sets `has_many_topics` gets the executor for that."""
    with exit_on_wrong_input(), ros_session(bool(plant_kind)) as stopping, ExitStack() as stack:
        if REAL in (plant_kind, os.environ.get(PLANT_KIND)):
            announce_real_system(stack)
        nodes = build(stack)
        has_many_topics = getattr(nodes[0], "has_many_topics", False)
        executor = events_executor() if has_many_topics else SingleThreadedExecutor()
        for node in nodes:
            executor.add_node(node)
        if is_in_a_simulation() and not plant_kind:
            give_way(nodes[0])
        gc.freeze()  # Going through all that was imported would stall a node for tens of ms.
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.1)
