"""rclpy's message classes, by type name and from the fields that alight.core.messages gives."""

import importlib
from array import array
from functools import cache
from typing import Any

import numpy as np

from alight.core.messages import Fields, Message


@cache
def message_class(type_name: str) -> Any:
    """Such as "std_msgs/msg/Bool"."""
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)


@cache
def _element_class(owner: Any, field: str) -> Any:
    """Of a field whose type reads "sequence<geometry_msgs/Twist>"."""
    element = owner.get_fields_and_field_types()[field].removeprefix("sequence<").removesuffix(">")
    return message_class(element.replace("/", "/msg/"))


def to_message(type_name: str, fields: Fields) -> Message:
    return fill(message_class(type_name)(), fields)


def fill(message: Message, fields: Fields) -> Message:
    for name, value in fields.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            element = _element_class(message.__class__, name)
            setattr(message, name, [fill(element(), each) for each in value])
        elif isinstance(value, np.ndarray) and isinstance(old := getattr(message, name), array):
            # rclpy checks any other sequence element by element.
            data = value.astype(old.typecode, copy=False).tobytes()
            setattr(message, name, array(old.typecode, data))
        else:
            setattr(message, name, value)
    return message
