"""A node's health on /diagnostics, once a second."""

import json
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.node import Node

from alight.core import messages
from alight_ros.topics import Publisher, every, stamp_now

Health = tuple[bool, str, dict[str, Any]]
"""Whether all is well, one line that says how things are, and the details."""


def publish_diagnostics(node: Node, diagnose: Callable[[], Health]) -> None:
    publisher = Publisher(node, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics")

    def publish() -> None:
        is_well, summary, details = diagnose()
        status = DiagnosticStatus(
            level=DiagnosticStatus.OK if is_well else DiagnosticStatus.WARN,
            name=node.get_fully_qualified_name(),
            message=summary,
            values=[KeyValue(key=key, value=json.dumps(value)) for key, value in details.items()],
        )
        publisher.publish({"header": messages.header(stamp_now(node), ""), "status": [status]})

    every(node, 1.0, publish)


def publish_problems(node: Node, problems: Callable[[], list[str]], all_well: str) -> None:
    """Those that are empty are none. Each change also goes to the log."""
    said = ""

    def diagnose() -> Health:
        nonlocal said
        summary = (found := "; ".join(filter(None, problems()))) or all_well
        if summary != said and found:
            node.get_logger().warning(summary, throttle_duration_sec=2)
        elif summary != said:
            node.get_logger().info(summary)
        said = summary
        return not found, summary, {}

    publish_diagnostics(node, diagnose)
