"""A simulator's node, for every family."""

from contextlib import ExitStack
from functools import partial

from rclpy.node import Node

from alight.core.family import Family, family_of
from alight.robots.loading import of_family
from alight_ros.cameras import SimulatedCameras
from alight_ros.description import publish_description
from alight_ros.parameters import SIMULATED, PlantParameters, robot_named
from alight_ros.ports.plant import PlantPorts
from alight_ros.ports.plant_bridge import PlantBridge
from alight_ros.ports.scripted_operator import OperatorNode
from alight_ros.running import read_parameters, run_nodes


def _build(family: Family | None, stack: ExitStack) -> list[Node]:
    node = Node("plant")
    family = family or family_of(robot_named(read_parameters(node, PlantParameters).robot))
    kind = family.plant_ports() or PlantPorts
    settings = read_parameters(node, kind.parameters)
    robot = of_family(robot_named(settings.robot), family.robot_model)
    ports = kind(node, stack, settings, robot)
    simulator, table = ports.stage(), family.topics(ports.names)
    bridge = PlantBridge(
        node,
        simulator,
        table,
        settings.stamped,
        ports.unused,
        is_simulated=True,
        frames=ports.frames,
    )
    node.has_many_topics = not table.is_lone
    publish_description(node, robot)
    who = robot.name if table.is_lone else f"{len(table.names)} x {robot.name}"
    verb = "is" if table.is_lone else "are"
    node.get_logger().info(f"{who} {verb} in {ports.place}, on {settings.plant}")
    camera = getattr(robot, "camera", None)
    cameras = SimulatedCameras(node, ports.simulator, camera, table.prefixes)
    bridge.after_readings = lambda: cameras.keep_up(simulator.time)
    nodes = [node]
    if settings.operator == "scripted":
        react = family.scripted_operator(ports.setup, settings.seed)
        nodes.append(operator := OperatorNode(node.get_namespace(), table.prefixes, react))
        bridge.before_readings = lambda: operator.react(simulator)
    if settings.pace == "lockstep":
        bridge.lockstep(settings.period)
    else:
        bridge.keep_up(ports.interval, ports.tick, ports.stop)
    return nodes


def main(family: Family | None = None) -> None:
    """Without a `family`, it takes that of its robot."""
    run_nodes(partial(_build, family), SIMULATED)


if __name__ == "__main__":
    main()
