"""Handing a system to `ros2 launch`."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from alight.errors import exit_on_wrong_input
from alight.util.settings import validate
from alight_ros.systems.finding import arguments_named
from alight_ros.systems.system import NodeDescription, System


def launch_description(system_name: str) -> LaunchDescription:
    arguments = arguments_named(system_name)

    def start(context: Any) -> list[Node]:
        given = {name: context.launch_configurations[name] for name in arguments.model_fields}
        with exit_on_wrong_input():
            system = validate(arguments, given, "launch arguments").describe()
        statuses: dict[str, int] = {}
        return [_node(system, node, statuses) for node in system.nodes]

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, default, description in arguments.listing()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def launch_description_of_any() -> LaunchDescription:
    """Of the system that the launch argument `system` names."""

    def include(context: Any) -> list[Any]:
        with exit_on_wrong_input():
            return list(launch_description(context.launch_configurations["system"]).entities)

    named = DeclareLaunchArgument("system", description="as in `alight up SYSTEM`")
    return LaunchDescription([named, OpaqueFunction(function=include)])


def _node(system: System, node: NodeDescription, statuses: dict[str, int]) -> Node:
    def on_exit(event: Any, context: Any) -> list[Shutdown]:
        statuses[node.name] = event.returncode
        is_over = system.has_ended(statuses) and not context.is_shutdown
        return [Shutdown(reason=f"{node.name} ended")] if is_over else []

    parameters = {
        # With its type stated, text is not read as YAML.
        name: ParameterValue(value, value_type=type(value))
        for name, value in system.parameters_of(node).items()
    }
    return Node(
        package="alight",
        executable=node.executable,
        name=node.renaming,
        namespace=system.namespace,
        parameters=[parameters],
        remappings=list(system.remappings.items()),
        additional_env=dict(system.environment),
        output="screen",
        on_exit=on_exit,
    )
