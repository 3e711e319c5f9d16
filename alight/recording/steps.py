"""A pilot's step as the messages of a recording. `status` comes last, and so tells a reader that
the step is whole."""

import json
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from alight import images, messages
from alight.flight import messages as flight
from alight.flight.piloting import SwarmDecision
from alight.flight.states import ROTORS, VELOCITY, Commands, SwarmReadings
from alight.messages import BOOL, FLOATS, READING_TYPES, STRING, TWIST_STAMPED, Fields
from alight.piloting import Decision, OperatorInput
from alight.readings import Readings

Messages = Iterator[tuple[str, str, Fields]]
"""Topic, type and fields."""


def ground_step(
    stamp: float, readings: Readings, operator: OperatorInput, decision: Decision
) -> Messages:
    for topic, fields in messages.reading_fields(readings).items():
        yield topic, READING_TYPES[topic], fields
    if readings.thumbnail is not None:
        fields = images.thumbnail_fields(readings.thumbnail)
        yield images.THUMBNAIL_TOPIC, images.COMPRESSED_IMAGE, fields
    if readings.success is not None:
        yield "success", BOOL, {"data": readings.success}
    yield from _said("", stamp, operator)
    for topic, command in (("cmd_vel_policy", decision.proposed), ("cmd_vel", decision.command)):
        if command is not None:
            yield topic, TWIST_STAMPED, messages.stamped_twist_fields(command, stamp)
    for topic, values in (("observation", decision.observation), ("action", decision.action)):
        if values is not None:
            yield topic, FLOATS, {"data": values}
    yield "status", STRING, {"data": json.dumps(decision.status())}


def swarm_step(
    stamp: float,
    readings: SwarmReadings,
    operator: Mapping[int, OperatorInput],
    decision: SwarmDecision,
) -> Messages:
    """Observations and actions are one message each, a drone after the other."""
    names = decision.names
    if readings.broadcast is not None:
        yield flight.STATES_TOPIC, flight.STATES, flight.broadcast_fields(readings.broadcast)
    for drone, odometry in enumerate(readings.own.odometries(readings.stamp)):
        if readings.fresh[drone]:
            yield f"{names[drone]}/odom", READING_TYPES["odom"], messages.odometry_fields(odometry)
        if readings.charges is not None and (charge := readings.charges[drone]) >= 0:
            fields = messages.battery_fields(readings.stamp, float(charge))
            yield f"{names[drone]}/battery_state", messages.BATTERY, fields
    for drone, said in operator.items():
        yield from _said(f"{names[drone]}/", stamp, said)
    yield from _commanded(names, stamp, decision.commands)
    for topic, values in (("observation", decision.observations), ("action", decision.actions)):
        if values is not None:
            yield topic, FLOATS, {"data": np.ravel(values)}
    yield "status", STRING, {"data": json.dumps(decision.status())}


def _said(prefix: str, stamp: float, operator: OperatorInput) -> Messages:
    if operator.teleop is not None:
        fields = messages.stamped_twist_fields(operator.teleop, stamp)
        yield f"{prefix}cmd_vel_teleop", TWIST_STAMPED, fields
    for topic, type_name, value in (
        ("estop", BOOL, operator.estop),
        ("mark", STRING, operator.mark),
    ):
        if value is not None:
            yield prefix + topic, type_name, {"data": value}


def _commanded(names: Sequence[str], stamp: float, commands: Commands) -> Messages:
    for name, kind, values in zip(names, *commands, strict=True):
        if kind == ROTORS:
            yield f"{name}/cmd_rotors", FLOATS, flight.rotor_fields(values, stamp)
        elif kind == VELOCITY:
            fields = messages.stamped_twist_fields(flight.command_from(values), stamp)
            yield f"{name}/cmd_vel", TWIST_STAMPED, fields
