"""A pilot's step as the messages of a recording. `status` comes last, and so tells a reader that
the step is whole."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from alight.core import messages
from alight.core.messages import BOOL, FLOATS, STRING, TWIST_STAMPED, Fields
from alight.core.topics import Item, TopicMap
from alight.core.transforms import TF_MESSAGE
from alight.piloting import Decision, OperatorInput, Step
from alight.recording.tf import moving_transforms

Messages = Iterator[tuple[str, str, Fields]]
"""Topic, type and fields."""
PROPOSED = "_policy"
"""What the policy proposed is on a command's topic with this ending."""


def step_messages(
    stamp: float,
    readings: Any,
    operator: OperatorInput | Mapping[int, OperatorInput],
    step: Step[Any],
) -> Messages:
    """A group's observations and actions are one message each, a robot after the other."""
    topics = step.topics
    yield from _encoded(topics, items := list(topics.split_readings(readings)), stamp)
    if transforms := list(moving_transforms(items, step)):
        yield "tf", TF_MESSAGE, {"transforms": transforms}
    for robot, said in ({0: operator} if isinstance(operator, OperatorInput) else operator).items():
        yield from _said(topics.prefixes[robot], stamp, said)
    if step.proposed is not None:
        yield from _encoded(topics, topics.split_commands(step.proposed), stamp, PROPOSED)
    yield from _encoded(topics, topics.split_commands(step.commands), stamp)
    actions = step.action if isinstance(step, Decision) else step.actions
    for topic, values in (("observation", step.observations), ("action", actions)):
        if values is not None:
            yield topic, FLOATS, {"data": np.ravel(values)}
    yield "status", STRING, {"data": json.dumps(step.status())}


def _encoded(topics: TopicMap, items: Iterable[Item], stamp: float, ending: str = "") -> Messages:
    for topic, robot, value in items:
        if topic.encode is not None:
            yield topics.path(topic, robot) + ending, topic.type, topic.fields(value, stamp)


def _said(prefix: str, stamp: float, operator: OperatorInput) -> Messages:
    if operator.teleop is not None:
        fields = messages.stamped_twist_fields(operator.teleop, stamp)
        yield f"{prefix}cmd_vel_teleop", TWIST_STAMPED, fields
    if operator.estop is not None:
        yield f"{prefix}estop", BOOL, {"data": operator.estop}
    if operator.mark is not None:
        yield f"{prefix}mark", STRING, {"data": operator.mark}
