"""A node's life as a process."""

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from alight.errors import exit_on_wrong_input
from alight.settings import validate
from alight.signals import stop_event
from alight_ros.discovery import Discovery, discovery_environment
from alight_ros.parameters import Parameters
from alight_ros.transport import transport_environment

AnyParameters = TypeVar("AnyParameters", bound=Parameters)


def read_parameters(node: Node, model: type[AnyParameters]) -> AnyParameters:
    """Declares the model's fields as read-only parameters, and validates what they were set to."""
    descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
    values = {}
    for name, field in model.model_fields.items():
        default = None if field.is_required() else field.default
        if (value := node.declare_parameter(name, default, descriptor).value) is not None:
            values[name] = value
    return validate(model, values, f"parameters of {node.get_name()}")


def configure_dds(simulated: bool, discovery: Discovery = "auto") -> None:
    """For this process, before rclpy starts."""
    os.environ.update(discovery_environment(os.environ, simulated, discovery))
    os.environ.update(transport_environment(os.environ))


@contextmanager
def ros_session(
    simulated: bool, arguments: Sequence[str] | None = None
) -> Iterator[threading.Event]:
    """Yields an event that SIGINT, SIGTERM and SIGHUP set. rclpy's own handlers would shut the
    context down at once, before a node could send its last command to stop."""
    configure_dds(simulated)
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


def run_nodes(
    build: Callable[[ExitStack], Sequence[Node]], simulated: bool = False, many_topics: bool = False
) -> None:
    """Spins the nodes that `build` makes until a signal comes, then unwinds what it stacked."""
    with exit_on_wrong_input(), ros_session(simulated) as stopping, ExitStack() as stack:
        executor = events_executor() if many_topics else SingleThreadedExecutor()
        for node in build(stack):
            executor.add_node(node)
        gc.freeze()  # Going through all that was imported would stall a node for tens of ms.
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.1)
