"""Serialising messages without ROS."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from alight.core.messages import Fields, Message


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def definition(type_name: str) -> bytes:
    return typestore().generate_msgdef(type_name, ros_version=2)[0].encode()


def serialise(type_name: str, fields: Fields) -> bytes:
    """Fields that are left out are zero or empty."""
    return bytes(typestore().serialize_cdr(_builder(type_name)(fields), type_name))


def deserialise(type_name: str, data: bytes) -> Message:
    return typestore().deserialize_cdr(data, type_name)


@cache
def _builder(type_name: str) -> Callable[[Fields], Message]:
    """Worked out once for a type: a swarm's step has hundreds of nested messages."""
    kind, described = typestore().types[type_name], typestore().fielddefs[type_name][1]
    parts = [(name, *_default_and_converter(*detail)) for name, detail in described]
    return lambda fields: kind(
        *[
            default if (given := fields.get(name)) is None else convert(given) if convert else given
            for name, default, convert in parts
        ]
    )


def _default_and_converter(kind: Nodetype, detail: Any) -> tuple[Any, Callable[[Any], Any] | None]:
    if kind == Nodetype.NAME:
        return _builder(detail)({}), _builder(detail)
    if kind == Nodetype.BASE:
        return "" if detail[0] == "string" else 0, None
    (element_kind, element), length = detail
    if element_kind == Nodetype.NAME:
        return [], lambda given: list(map(_builder(element), given))
    if element[0] == "string":
        return [], list
    zeros = np.zeros(length if kind == Nodetype.ARRAY else 0, element[0])
    return zeros, partial(np.asarray, dtype=element[0])
