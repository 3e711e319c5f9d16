"""The node that wraps any plant."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from rclpy.node import Node

from alight import messages
from alight.evaluation.courses import Floor
from alight.messages import READING_TYPES, Message
from alight.plant import COMMAND_TIMEOUT, TICK, Plant, PlantSetup, Simulator, make_simulator
from alight.readings import STOP, Readings
from alight.robots import Robot, of_family
from alight.worlds import load_world
from alight_ros.nodes.operator import OperatorNode
from alight_ros.parameters import PlantParameters, robot_named
from alight_ros.running import read_parameters, run_nodes
from alight_ros.tf import TransformPublisher
from alight_ros.topics import CommandSubscription, Publisher, every
from alight_sim.scripted_operator import ScriptedOperator

_MOST_TICKS_AT_ONCE = 5
_REPEAT_SECONDS = 0.25


class PlantTopics:
    """In real time it steps by the monotonic clock. In lockstep it publishes a step's readings,
    and takes the next step when each robot has had a command in answer."""

    def __init__(
        self, node: Node, plant: Plant, setup: PlantSetup, parameters: PlantParameters
    ) -> None:
        self.before_readings: Callable[[], None] = lambda: None
        self._plant, self._parameters = plant, parameters
        self._simulator = plant if isinstance(plant, Simulator) else None
        self._readings: Sequence[Readings] = ()
        self._commanded_at = dict.fromkeys(range(len(plant.namespaces)), 0.0)
        self._stepped_at = time.monotonic()
        fitted = {"contact": setup.robot.bumper, "pose": setup.pose_fixes}
        types = {topic: name for topic, name in READING_TYPES.items() if fitted.get(topic, True)}
        if self._simulator is not None:
            types["ground_truth"] = READING_TYPES["odom"]
            self._clock = Publisher(node, "rosgraph_msgs/msg/Clock", "/clock")
        self._publishers = []
        for robot, namespace in enumerate(plant.namespaces):
            prefix = f"{namespace}/" if namespace else ""
            publishers = {
                topic: Publisher(node, name, prefix + topic) for topic, name in types.items()
            }
            self._publishers.append(publishers)
            on_command = partial(self._on_command, robot)
            CommandSubscription(node, f"{prefix}cmd_vel", parameters.stamped, on_command)
        self._transforms = TransformPublisher(node)
        self._transforms.publish_mount(setup.robot.lidar)
        if parameters.pace == "realtime":
            every(node, TICK, self._keep_up)
        else:
            self._step(parameters.period)
            every(node, _REPEAT_SECONDS, self._repeat)

    def _on_command(self, robot: int, message: Message) -> None:
        stamp = messages.stamp_of(message) if hasattr(message, "header") else 0.0
        is_lockstep = self._parameters.pace == "lockstep"
        if is_lockstep and 0 < stamp < self._plant.time - TICK / 2:
            return  # The answer to an earlier step.
        self._plant.send(messages.command_of(message), robot)
        self._commanded_at[robot] = time.monotonic()
        if is_lockstep and min(self._commanded_at.values()) > self._stepped_at:
            self._step(self._parameters.period)

    def _keep_up(self) -> None:
        now, since = time.monotonic(), self._stepped_at
        ticks = round((now - since) / TICK)
        # The plant's own watchdog counts simulated time, which may be slower than the clock.
        for robot, commanded_at in self._commanded_at.items():
            if now - commanded_at > COMMAND_TIMEOUT:
                self._plant.send(STOP, robot)
        if ticks:
            self._step(min(ticks, _MOST_TICKS_AT_ONCE) * TICK)
            self._stepped_at = since + ticks * TICK

    def _repeat(self) -> None:
        """For a pilot that started late, or missed a message."""
        if time.monotonic() - self._stepped_at > _REPEAT_SECONDS:
            self._publish()

    def _step(self, seconds: float) -> None:
        self._readings, self._stepped_at = self._plant.advance(seconds), time.monotonic()
        self.before_readings()
        self._publish()

    def _publish(self) -> None:
        if self._simulator is not None:
            self._clock.publish({"clock": messages.time_fields(self._plant.time)})
            for publishers, truth in zip(self._publishers, self._simulator.truth(), strict=True):
                publishers["ground_truth"].publish(messages.odometry_fields(truth.state))
        if (odom := self._readings[0].odom) is not None:
            self._transforms.publish_odometry(odom)
        for publishers, readings in zip(self._publishers, self._readings, strict=True):
            for topic, fields in messages.reading_fields(readings).items():
                publishers[topic].publish(fields)


def _build(stack: ExitStack) -> list[Node]:
    node = Node("plant")
    parameters = read_parameters(node, PlantParameters)
    robot = of_family(robot_named(parameters.robot), Robot)
    world = load_world(parameters.world, robot, parameters.seed)
    setup = PlantSetup(robot, world, parameters.pose, window=parameters.window)
    simulator = make_simulator(parameters.plant, setup)
    stack.callback(simulator.close)
    # One step compiles the kernels, which must not hold up the first real one.
    simulator.advance(TICK)
    simulator.reset([Floor(world, robot).central_start()], parameters.seed)
    topics = PlantTopics(node, simulator, setup, parameters)
    node.get_logger().info(f"{robot.name} is in {world.name}, on {parameters.plant}")
    if parameters.operator == "none":
        return [node]
    scripted = ScriptedOperator(world, robot, parameters.seed)
    operator = OperatorNode(
        node.get_namespace(), [""], lambda status: {0: scripted.react(simulator.truth()[0], status)}
    )
    topics.before_readings = lambda: operator.react(simulator.time)
    return [node, operator]


def main() -> None:
    run_nodes(_build, simulated=True)


if __name__ == "__main__":
    main()
