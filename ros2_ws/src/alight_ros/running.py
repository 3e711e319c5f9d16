"""A node's life as a process."""

import gc
import os
import signal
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
from alight_ros.discovery import discovery_environment
from alight_ros.parameters import Parameters

AnyParameters = TypeVar("AnyParameters", bound=Parameters)
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def read_parameters(node: Node, model: type[AnyParameters]) -> AnyParameters:
    """Declares the model's fields as read-only parameters, and validates what they were set to."""
    descriptor = ParameterDescriptor(dynamic_typing=True, read_only=True)
    values = {}
    for name, field in model.model_fields.items():
        default = None if field.is_required() else field.default
        if (value := node.declare_parameter(name, default, descriptor).value) is not None:
            values[name] = value
    return validate(model, values, f"parameters of {node.get_name()}")


@contextmanager
def ros_session(
    simulated: bool, arguments: Sequence[str] | None = None
) -> Iterator[threading.Event]:
    """Yields an event that SIGINT, SIGTERM and SIGHUP set. rclpy's own handlers would shut the
    context down at once, before a node could send its last command to stop."""
    os.environ.update(discovery_environment(os.environ, simulated))
    stopping = threading.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    rclpy.init(args=list(arguments or sys.argv), signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stopping
    finally:
        rclpy.try_shutdown()


@contextmanager
def interruptible() -> Iterator[None]:
    """For a long wait before any node spins: a signal ends the process at once, by unwinding it."""
    handlers = {number: signal.signal(number, lambda *_: sys.exit(0)) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _events_executor() -> Any:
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
        executor = _events_executor() if many_topics else SingleThreadedExecutor()
        for node in build(stack):
            executor.add_node(node)
        gc.freeze()  # Going through all that was imported would stall a node for tens of ms.
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.1)
