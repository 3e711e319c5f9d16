"""A second node in a process."""

from contextlib import ExitStack

from rclpy.node import Node
from rclpy.parameter import Parameter


def side_node(stack: ExitStack, name: str, namespace: str | None = None) -> Node:
    """It keeps its name when the first is renamed, and has no use for parameters or `/clock`."""
    node = Node(
        name,
        namespace=namespace,
        cli_args=["--ros-args", "-r", f"__node:={name}"],
        enable_rosout=False,
        start_parameter_services=False,
        parameter_overrides=[Parameter("use_sim_time", value=False)],
    )
    stack.callback(node.destroy_node)
    return node
