"""Handing a system to `ros2 launch`.

That runs on the system's Python, which lacks alight's libraries. So this module imports none, and
asks describing.py, which is installed beside the nodes and runs on their Python.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from alight.errors import AlightError, exit_on_wrong_input
from alight_ros.systems.ending import has_ended


def launch_description(system_name: str) -> LaunchDescription:
    listing = _ask("arguments", system_name)

    def start(context: Any) -> list[Node]:
        given = (f"{name}:={context.launch_configurations[name]}" for name, *_ in listing)
        nodes = _ask("nodes", system_name, *given)
        essential = {node["name"] for node in nodes if node["is_essential"]}
        statuses: dict[str, int] = {}

        def on_exit(name: str, event: Any, context: Any) -> list[Shutdown]:
            statuses[name] = event.returncode
            is_over = has_ended(essential, statuses) and not context.is_shutdown
            return [Shutdown(reason=f"{name} ended")] if is_over else []

        return [_action(node, partial(on_exit, node["name"])) for node in nodes]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in listing
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def launch_description_of_any() -> LaunchDescription:
    """Of the system that the launch argument `system` names."""

    def include(context: Any) -> list[Any]:
        return list(launch_description(context.launch_configurations["system"]).entities)

    described = "as in `alight up SYSTEM`; `alight up SYSTEM --show-args` lists its arguments"
    named = DeclareLaunchArgument("system", description=described)
    return LaunchDescription([named, OpaqueFunction(function=include)])


def _ask(*question: str) -> list[Any]:
    """Exits as the program does if that refuses, since it has then said why."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    folders = [*(f"{prefix}/lib/alight" for prefix in prefixes), *os.get_exec_path()]
    program = shutil.which("alight_describe", path=os.pathsep.join(folders))
    with exit_on_wrong_input():
        if program is None:
            raise AlightError("alight's nodes are not found. Source install/setup.bash")
        try:
            answered = subprocess.run([program, *question], stdout=subprocess.PIPE, check=False)
        except FileNotFoundError as error:
            raise AlightError(
                f"the Python that {program} names is gone. Run `colcon build` again"
            ) from error
    if answered.returncode:
        raise SystemExit(answered.returncode)
    return list(json.loads(answered.stdout))


def _action(node: dict[str, Any], on_exit: Callable[..., list[Shutdown]]) -> Node:
    parameters = {
        # With its type stated, text is not read as YAML.
        name: ParameterValue(value, value_type=type(value))
        for name, value in node["parameters"].items()
    }
    return Node(
        package="alight",
        **node["action"],
        parameters=[parameters],
        remappings=list(map(tuple, node["remappings"])),
        output="screen",
        on_exit=on_exit,
    )
