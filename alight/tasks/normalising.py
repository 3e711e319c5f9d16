"""How a network's inputs are brought to order one. It is fixed by the task, never learned: one that
drifts would undo what a policy has learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alight.geometry import Array
from alight.tasks.task import Input

_MIDDLE, _SPREAD = 2.6, 0.6
"""In units of `half_near`: the range that comes out as 0, and the scale at a range of 0."""


def normalising(inputs: Sequence[Input]) -> Array:
    """(4, observed) float32: each element's offset, gain, origin and bend."""
    return np.hstack([_rows(each) for each in inputs]).astype(np.float32)


def normalised(value: Any, offset: Any, gain: Any, origin: Any, bend: Any) -> Any:
    """Of numbers, arrays or tensors. A bend turns a range into a nearness: a network that is fed
    plain metres can hardly tell 15 cm from 25, and collides ten times as often."""
    return (value - offset) * gain / (bend * abs(value - origin) + np.float32(1))


def _rows(each: Input) -> Array:
    if not each.half_near:
        return np.tile([[each.offset], [1 / each.scale], [0.0], [0.0]], each.size)
    scale, origin = (
        np.resize(factors, each.size)
        for factors in ((each.term.scale, each.term.offset) if each.term else (1.0, 0.0))
    )
    half = each.half_near * np.where(scale == 0, 1.0, scale)
    return np.array([origin + _MIDDLE * half, 1 / (_SPREAD * half), origin, 1 / abs(half)])
