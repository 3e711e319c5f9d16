"""A swarm's topics. Its readings are a SwarmReadings, and its commands are a Commands."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from alight.core import messages
from alight.core.messages import Message
from alight.core.topics import CMD_VEL, CONTACT, GROUND_TRUTH, ODOM, Item, Topic, TopicMap
from alight.flight.states import GOAL, ROTORS, VELOCITY, Commands, States, SwarmReadings, SwarmTruth
from alight.quadrotor import messages as flight

STATES = Topic(
    flight.STATES_TOPIC,
    flight.STATES,
    lambda x, _: flight.broadcast_fields(x),
    flight.broadcast_of,
    per_robot=False,
)
BATTERY = Topic(
    "battery_state",
    messages.BATTERY,
    lambda x, stamp: messages.battery_fields(stamp, *x),
    lambda x: x.percentage,
    period=1.0,
)
CMD_ROTORS = Topic("cmd_rotors", messages.FLOATS, flight.rotor_fields, lambda x: x.data)
CMD_GOAL = Topic(
    "cmd_goal", messages.POINT, flight.goal_fields, lambda x: (*messages.xyz_of(x.point), 0.0)
)
_KINDS = {CMD_VEL: VELOCITY, CMD_ROTORS: ROTORS, CMD_GOAL: GOAL}
_TOPICS = {kind: topic for topic, kind in _KINDS.items()}


class QuadrotorTopics(TopicMap):
    readings, commands, truths = (STATES, BATTERY, ODOM), tuple(_KINDS), (CONTACT, GROUND_TRUTH)
    goals = (
        Topic("swarm/goals", "geometry_msgs/msg/PoseArray", per_robot=False, is_latched=True),
        Topic("swarm/formation", messages.STRING, per_robot=False, is_latched=True),
        Topic("geofence", messages.POLYGON, per_robot=False, is_latched=True),
        Topic("goal_pose", messages.POSE),
    )
    services = ("takeoff", "land", "emergency")
    pilots_services, stop_service = ("takeoff", "land"), "land"

    def split_readings(self, readings: SwarmReadings) -> Iterable[Item]:
        if readings.broadcast is not None:
            yield Item(STATES, 0, readings.broadcast)
        for drone, charge in enumerate(() if readings.charges is None else readings.charges):
            if charge >= 0:
                volts = math.nan if readings.volts is None else readings.volts[drone]
                yield Item(BATTERY, drone, (charge, volts))
        for drone, odometry in enumerate(readings.own.odometries(readings.stamp)):
            if readings.fresh[drone]:
                yield Item(ODOM, drone, odometry)

    def join_readings(self, news: Mapping[tuple[Topic, int], Any], stamp: float) -> SwarmReadings:
        count = len(self.names)
        own, stamps = States.at_rest(count), np.full(count, math.nan)
        for drone in range(count):
            if (odom := news.get((ODOM, drone))) is not None:
                own.put(drone, odom)
                stamps[drone] = stamp = odom.stamp
        charges = np.array([news.get((BATTERY, drone), math.nan) for drone in range(count)])
        broadcast = news.get((STATES, 0))
        return SwarmReadings(stamp, own, ~np.isnan(stamps), broadcast, charges, stamps=stamps)

    def split_commands(self, commands: Commands, to_all: bool = False) -> Iterable[Item]:
        for drone, kind in enumerate(commands.kinds.tolist()):
            if kind in _TOPICS or to_all:
                topic, values = _TOPICS.get(kind, CMD_VEL), commands.values[drone]
                value = flight.command_from(values) if topic is CMD_VEL else values
                yield Item(topic, drone, value)

    def join_commands(self, items: Sequence[Item]) -> Commands:
        commands = Commands.silent(len(self.names))
        for topic, drone, value in items:
            values = flight.values_of(value) if topic is CMD_VEL else value
            commands.kinds[drone] = _KINDS[topic]
            commands.values[drone] = values if len(values) == 4 else math.nan
        return commands

    def split_truth(self, truth: SwarmTruth, stamp: float) -> Iterable[Item]:
        rows = zip(truth.touched.tolist(), truth.states.odometries(stamp), strict=True)
        for drone, (touched, odometry) in enumerate(rows):
            yield from (Item(CONTACT, drone, touched), Item(GROUND_TRUTH, drone, odometry))

    def command_values(self, commands: Commands) -> Sequence[Sequence[float] | None]:
        values = commands.values.astype(float).round(4).tolist()
        rows = zip(commands.kinds.tolist(), values, strict=True)
        return [x if kind in _TOPICS and math.isfinite(sum(x)) else None for kind, x in rows]

    def answered_stamp(self, message: Message) -> float:
        return flight.answered_by(message)
