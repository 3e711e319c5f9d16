"""Serialising messages without ROS."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from alight.messages import Fields, Message


@cache
def _store() -> Typestore:
    return get_typestore(Stores.ROS2_HUMBLE)


def definition(type_name: str) -> bytes:
    return _store().generate_msgdef(type_name, ros_version=2)[0].encode()


def serialise(type_name: str, fields: Fields) -> bytes:
    """Fields that are left out are zero or empty."""
    return bytes(_store().serialize_cdr(_build(type_name, fields), type_name))


def deserialise(type_name: str, data: bytes) -> Message:
    return _store().deserialize_cdr(data, type_name)


def _build(type_name: str, fields: Fields) -> Message:
    described = _store().fielddefs[type_name][1]
    values = (_value(kind, detail, fields.get(name)) for name, (kind, detail) in described)
    return _store().types[type_name](*values)


def _value(kind: Nodetype, detail: Any, given: Any) -> Any:
    if kind == Nodetype.NAME:
        return _build(detail, given or {})
    if kind == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    (element_kind, element), length = detail
    if element_kind == Nodetype.NAME:
        return [_build(element, each) for each in given or ()]
    if element[0] == "string":
        return list(given or ())
    if given is None:
        return np.zeros(length if kind == Nodetype.ARRAY else 0, element[0])
    return np.asarray(given, element[0])
