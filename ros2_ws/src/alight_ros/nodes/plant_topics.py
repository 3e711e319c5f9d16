"""The topics of any plant of a ground robot."""

import math
import time
from collections.abc import Callable, Sequence, Set
from functools import partial

from rclpy.node import Node

from alight import messages
from alight.messages import READING_TYPES, Message
from alight.plant import COMMAND_TIMEOUT, TICK, Plant, Simulator
from alight.readings import STOP, Readings
from alight_ros.interlock import announce_simulator
from alight_ros.parameters import DIVERTED, PacingParameters
from alight_ros.tf import TransformPublisher
from alight_ros.topics import BEST_EFFORT, CommandSubscription, Publisher, every, subscribe

_MOST_TICKS_AT_ONCE = 5
_REPEAT_SECONDS, _BATTERY_SECONDS = 0.25, 1.0


class PlantTopics:
    """In real time it steps by the monotonic clock. In lockstep it publishes a step's readings,
    and takes the next step when each robot has had a command in answer."""

    def __init__(
        self, node: Node, plant: Plant, fitted: Set[str], parameters: PacingParameters
    ) -> None:
        """`fitted` names the topics of the readings that it has."""
        self.before_readings: Callable[[], None] = lambda: None
        self.after_readings: Callable[[], None] = lambda: None
        self.is_held: Callable[[], bool] = lambda: False
        """While it is, any command means stop."""
        self._plant, self._parameters = plant, parameters
        self._simulator = plant if isinstance(plant, Simulator) else None
        self._readings: Sequence[Readings] = ()
        self._commanded_at = dict.fromkeys(range(len(plant.namespaces)), 0.0)
        self._stepped_at = time.monotonic()
        self._battery_at = -math.inf
        known = READING_TYPES | {"imu": messages.IMU, "battery_state": messages.BATTERY}
        types = {topic: name for topic, name in known.items() if topic in fitted}
        prefixes = [f"{namespace}/" if namespace else "" for namespace in plant.namespaces]
        if self._simulator is not None:
            announce_simulator(node, prefixes)
            types["ground_truth"] = READING_TYPES["odom"]
            self._clock = Publisher(node, "rosgraph_msgs/msg/Clock", "/clock")
        self._publishers = []
        for robot, prefix in enumerate(prefixes):
            publishers = {
                topic: Publisher(node, name, prefix + topic) for topic, name in types.items()
            }
            self._publishers.append(publishers)
            on_command = partial(self._on_command, robot)
            if "odom" in fitted:
                CommandSubscription(node, f"{prefix}cmd_vel", parameters.stamped, on_command)
            if self._simulator is not None:
                subscribe(node, messages.TWIST_STAMPED, prefix + DIVERTED, on_command, BEST_EFFORT)
        self._transforms = TransformPublisher(node)
        if self._simulator is None:
            # Most of a lidar's cost is in waking the node, and alone it needs no odometry's pace.
            every(node, TICK if "odom" in fitted else 2 * TICK, partial(self._step, 0.0))
        elif parameters.pace == "realtime":
            every(node, TICK, self._keep_up)
        else:
            self._step(parameters.period)
            every(node, _REPEAT_SECONDS, self._repeat)

    def _on_command(self, robot: int, message: Message) -> None:
        stamp = messages.stamp_of(message) if hasattr(message, "header") else 0.0
        is_lockstep = self._parameters.pace == "lockstep"
        if is_lockstep and 0 < stamp < self._plant.time - TICK / 2:
            return  # The answer to an earlier step.
        self._plant.send(STOP if self.is_held() else messages.command_of(message), robot)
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
        self.after_readings()

    def _publish(self) -> None:
        if self._simulator is not None:
            self._clock.publish({"clock": messages.time_fields(self._plant.time)})
            for publishers, truth in zip(self._publishers, self._simulator.truth(), strict=True):
                publishers["ground_truth"].publish(messages.odometry_fields(truth.state))
        if (odom := self._readings[0].odom) is not None:
            self._transforms.publish_odometry(odom)
        for publishers, readings in zip(self._publishers, self._readings, strict=True):
            for topic, fields in (
                self._extras(readings) | messages.reading_fields(readings)
            ).items():
                if topic in publishers:
                    publishers[topic].publish(fields)

    def _extras(self, readings: Readings) -> dict[str, messages.Fields]:
        stamp, extras = self._plant.time, {}
        if readings.imu is not None:
            extras["imu"] = messages.imu_fields(stamp, readings.imu)
        if readings.charge is not None and self._stepped_at - self._battery_at >= _BATTERY_SECONDS:
            self._battery_at = self._stepped_at
            volts = readings.volts or math.nan
            extras["battery_state"] = messages.battery_fields(stamp, readings.charge, volts)
        return extras
