"""The topics and services of any plant of a swarm."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rclpy.node import Node

from alight import messages
from alight.errors import AlightError
from alight.flight import messages as flight
from alight.flight.plant import FLIGHT_TICK, SwarmPlant, SwarmSimulator
from alight.flight.states import GOAL, ROTORS, SILENT, VELOCITY, Commands
from alight.messages import BOOL, FLOATS, READING_TYPES, TWIST_STAMPED, Message
from alight_ros import topics
from alight_ros.interlock import announce_simulator
from alight_ros.parameters import DIVERTED, PacingParameters
from alight_ros.tf import TransformPublisher
from alight_ros.topics import BEST_EFFORT, CommandSubscription, Publisher

_LONGEST_STEP = 0.2
_REPEAT_SECONDS, _BATTERY_SECONDS = 0.25, 1.0


class SwarmTopics:
    """In real time it steps by the monotonic clock. In lockstep it publishes a step's readings,
    and takes the next step when each drone has had a command in answer."""

    def __init__(self, node: Node, plant: SwarmPlant, parameters: PacingParameters) -> None:
        self.before_readings: Callable[[], None] = lambda: None
        self.after_readings: Callable[[], None] = lambda: None
        self._plant, self._period = plant, parameters.period
        self._is_lockstep = parameters.pace == "lockstep"
        self._simulator = plant if isinstance(plant, SwarmSimulator) else None
        self._commands, self._battery_at = Commands.silent(len(plant.names)), -math.inf
        if self._simulator is not None:
            announce_simulator(node, [f"{name}/" for name in plant.names])
        self._states = Publisher(node, flight.STATES, flight.STATES_TOPIC)
        self._transforms = TransformPublisher(node)
        types = {"odom": READING_TYPES["odom"], "battery_state": messages.BATTERY}
        if self._simulator is not None:
            types |= {"ground_truth": READING_TYPES["odom"], "contact": BOOL}
            self._clock = Publisher(node, "rosgraph_msgs/msg/Clock", "/clock")
        self._publishers = {
            topic: [Publisher(node, type_name, f"{name}/{topic}") for name in plant.names]
            for topic, type_name in types.items()
        }
        self._listen(node, parameters)
        self._stepped_at = -math.inf
        self._step(self._period)
        if self._simulator is None:
            topics.every(node, self._period, partial(self._step, 0.0))
        elif self._is_lockstep:
            topics.every(node, _REPEAT_SECONDS, self._repeat)
        else:
            topics.every(node, self._period, self._keep_up)

    def _listen(self, node: Node, parameters: PacingParameters) -> None:
        plant, patience = self._plant, topics.patience_for(len(self._plant.names))
        services = {"takeoff": plant.takeoff, "land": plant.land, "emergency": plant.emergency}
        for service, act in services.items():
            topics.serve(
                node, service, partial(self._for_each, act, range(len(plant.names))), "done"
            )
        for drone, name in enumerate(plant.names):
            on_velocity = partial(self._on_command, drone, VELOCITY)
            CommandSubscription(
                node, f"{name}/cmd_vel", parameters.stamped, on_velocity, patience=patience
            )
            if self._simulator is not None:
                topics.subscribe(
                    node, TWIST_STAMPED, f"{name}/{DIVERTED}", on_velocity, BEST_EFFORT
                )
                on_rotors = partial(self._on_command, drone, ROTORS)
                topics.subscribe(node, FLOATS, f"{name}/cmd_rotors", on_rotors, BEST_EFFORT)
            else:
                on_goal = partial(self._on_command, drone, GOAL)
                topics.subscribe(node, flight.POINT, f"{name}/cmd_goal", on_goal, BEST_EFFORT)
            for service, act in services.items():
                topics.serve(
                    node, f"{name}/{service}", partial(self._for_each, act, [drone]), "done"
                )

    def _for_each(self, act: Callable[[int], None], drones: Sequence[int]) -> None:
        refusals = []
        for drone in drones:
            try:
                act(drone)
            except AlightError as error:
                refusals.append(f"{self._plant.names[drone]}: {error}")
        if refusals:
            raise AlightError("; ".join(refusals))

    def _on_command(self, drone: int, kind: int, message: Message) -> None:
        if (
            self._is_lockstep
            and 0 < flight.answered_by(message) < self._plant.time - FLIGHT_TICK / 2
        ):
            return  # The answer to an earlier step.
        values = flight.values_in(message, kind)
        self._commands.kinds[drone] = kind
        self._commands.values[drone] = values if len(values) == 4 else math.nan
        if self._is_lockstep and (self._commands.kinds != SILENT).all():
            self._step(self._period)

    def _keep_up(self) -> None:
        since = self._stepped_at
        if ticks := round((time.monotonic() - since) / FLIGHT_TICK):
            self._step(min(ticks * FLIGHT_TICK, _LONGEST_STEP))
            self._stepped_at = since + ticks * FLIGHT_TICK

    def _repeat(self) -> None:
        """For a pilot that started late, or missed a message."""
        if time.monotonic() - self._stepped_at > _REPEAT_SECONDS:
            self._publish()

    def _step(self, seconds: float) -> None:
        self._plant.send(self._commands)
        self._commands.kinds[:] = SILENT
        self._readings = self._plant.advance(seconds)
        self._stepped_at = time.monotonic()
        self.before_readings()
        self._publish()
        self.after_readings()

    def _publish(self) -> None:
        """`odom` goes last: in lockstep it tells that a step is complete."""
        readings, publishers = self._readings, self._publishers
        if self._simulator is not None:
            self._publish_truth(self._simulator)
        if readings.broadcast is not None:
            self._states.publish(flight.broadcast_fields(readings.broadcast))
        if readings.charges is not None and readings.stamp - self._battery_at >= _BATTERY_SECONDS:
            self._battery_at = readings.stamp
            volts = readings.charges * math.nan if readings.volts is None else readings.volts
            rows = zip(publishers["battery_state"], readings.charges, volts, strict=True)
            for publisher, *battery in rows:
                publisher.publish(messages.battery_fields(readings.stamp, *battery))
        odometries = readings.own.odometries(readings.stamp)
        fresh = np.flatnonzero(readings.fresh).tolist()
        self._transforms.publish_swarm({self._plant.names[x]: odometries[x] for x in fresh})
        for drone in fresh:
            publishers["odom"][drone].publish(messages.odometry_fields(odometries[drone]))

    def _publish_truth(self, simulator: SwarmSimulator) -> None:
        self._clock.publish({"clock": messages.time_fields(simulator.time)})
        truth, odometries = simulator.truth(), None
        for drone, touched in enumerate(truth.touched.tolist()):
            if (publisher := self._publishers["contact"][drone]).is_heard:
                publisher.publish({"data": touched})
            if (publisher := self._publishers["ground_truth"][drone]).is_heard:
                odometries = odometries or truth.states.odometries(simulator.time)
                publisher.publish(messages.odometry_fields(odometries[drone]))
