"""Numbers for code that runs both under NumPy and compiled.

A Real is a number, or an array with one number a drone. So what is written with these runs on a
whole swarm under NumPy, and is compiled for one drone at a time by the simulator: one definition
serves both. Constants are float32, since a float64 would widen the compiled code.
"""

from typing import Any

import numpy as np

Real = Any
f32 = np.float32
ZERO, HALF, ONE, TWO, TINY = f32(0), f32(0.5), f32(1), f32(2), f32(1e-6)


def clamp(value: Real, low: Real, high: Real) -> Real:
    return np.minimum(np.maximum(value, low), high)
