"""The node of a ground robot's hardware drivers."""

from contextlib import ExitStack

from rclpy.node import Node

from alight.core.family import family_of
from alight.core.topics import CMD_VEL, LONE
from alight.ground.links import lidar_part
from alight.plant import TICK, Lone
from alight.readings import BASE_FRAME, STOP
from alight.robots.ground import Robot
from alight.robots.loading import of_family
from alight.util.signals import interruptible
from alight_families.ground.parameters import GroundDriverParameters
from alight_hardware.ground.plant import HardwarePlant
from alight_ros.description import publish_description
from alight_ros.diagnostics import publish_problems
from alight_ros.parameters import REAL, robot_named
from alight_ros.ports.operator_inputs import listen_for_estops
from alight_ros.ports.plant_bridge import PlantBridge
from alight_ros.running import read_parameters, run_nodes
from alight_ros.tf import publish_mounts


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, GroundDriverParameters)
    robot = of_family(robot_named(parameters.robot), Robot)
    devices = " and ".join(filter(None, (robot.drivers.base, robot.drivers.lidar)))
    node.get_logger().info(f"connecting to {devices}")
    with interruptible():
        plant = HardwarePlant(robot)
    stack.callback(plant.close)
    table = family_of(robot).topics(LONE)
    unused = {each for each in table.readings if each.name not in plant.topics}
    unused |= set() if robot.drivers.base else {CMD_VEL}
    frames = parameters.renamed_frames()
    bridge = PlantBridge(
        node, Lone(plant), table, parameters.stamped, unused, is_simulated=False, frames=frames
    )
    held: dict[str, bool] = {}  # Here an emergency stop binds every sender, and not only the pilot.
    bridge.send = lambda command: plant.send(STOP if any(held.values()) else command)
    # Most of a lidar's cost is in waking the node, and alone it needs no odometry's pace.
    bridge.poll(TICK if robot.drivers.base else 2 * TICK)
    if robot.drivers.base:
        listen_for_estops(node, "", lambda topic, message: held.update({topic: message.data}))

    def problems() -> list[str]:
        stops = (f"{x} is true, so the wheels are held until it is false" for x in held if held[x])
        return [*plant.problems, *stops]

    if robot.drivers.base:
        publish_description(node, robot, has_lidar=bool(robot.drivers.lidar))
    else:  # The rest of the robot is another node's to describe.
        publish_mounts(node, [lidar_part(robot.lidar)], frames.get(BASE_FRAME, BASE_FRAME))
    publish_problems(node, problems, f"connected to {devices}")
    return [node]


def main() -> None:
    run_nodes(_build, REAL)


if __name__ == "__main__":
    main()
