"""The mapping between a swarm's plain data and standard ROS 2 messages."""

from contextlib import suppress

import numpy as np

from alight.core.messages import Fields, Message, header, stamp_of, vector_fields, xyz_of, xyzw_of
from alight.flight.states import Broadcast, States
from alight.geometry import Array
from alight.readings import MAP_FRAME, Command

STATES_TOPIC, STATES = "swarm/states", "sensor_msgs/msg/MultiDOFJointState"
_ANSWERS = "answers "


def command_from(values: Array) -> Command:
    """From a row of velocity Commands."""
    forward, left, up, turn = values.tolist()
    return Command(forward, turn, left, up)


def values_of(command: Command) -> tuple[float, float, float, float]:
    return command.forward, command.left, command.up, command.turn


def broadcast_fields(broadcast: Broadcast) -> Fields:
    """Linear velocities are in the map frame, and angular ones about the body's axes."""
    positions, orientations, velocities, rates = (
        map(vector_fields, part.tolist()) for part in broadcast.states
    )
    return {
        "header": header(broadcast.stamp, MAP_FRAME),
        "joint_names": list(broadcast.names),
        "transforms": [
            {"translation": at, "rotation": turned}
            for at, turned in zip(positions, orientations, strict=True)
        ],
        "twist": [{"linear": a, "angular": b} for a, b in zip(velocities, rates, strict=True)],
    }


def broadcast_of(message: Message) -> Broadcast:
    """Twists may be left out, as motion capture has none."""
    count = min(len(message.joint_names), len(message.transforms))
    states = States.at_rest(count)
    if count:
        states.positions[:] = [xyz_of(each.translation) for each in message.transforms[:count]]
        states.orientations[:] = [xyzw_of(each.rotation) for each in message.transforms[:count]]
    if 0 < count <= len(message.twist):
        states.velocities[:] = [xyz_of(each.linear) for each in message.twist[:count]]
        states.rates[:] = [xyz_of(each.angular) for each in message.twist[:count]]
    return Broadcast(stamp_of(message), tuple(message.joint_names[:count]), states)


def goal_fields(values: Array, stamp: float) -> Fields:
    return {"header": header(stamp, MAP_FRAME), "point": vector_fields(values[:3].tolist())}


def rotor_fields(thrusts: Array, stamp: float) -> Fields:
    """The type has no header, so the label of its one dimension says which step it answers."""
    dimension = {"label": f"{_ANSWERS}{stamp:.3f}", "size": 4, "stride": 4}
    return {"layout": {"dim": [dimension]}, "data": np.asarray(thrusts, np.float32)}


def answered_by(message: Message) -> float:
    """The stamp of the readings that a command of any type answers; 0 if it does not say."""
    if hasattr(message, "header"):
        return stamp_of(message)
    if hasattr(message, "layout") and len(dimensions := message.layout.dim):
        with suppress(ValueError):
            return float(dimensions[0].label.partition(_ANSWERS)[2])
    return 0.0
