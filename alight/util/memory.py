"""Arrays laid out for compiled code."""

import math

import numpy as np
from numpy.typing import DTypeLike

from alight.geometry import Array

_CACHE_LINE = 64


def aligned_zeros(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Beginning at a cache line: a vector that straddles two costs two loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)
