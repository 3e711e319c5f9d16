"""Random numbers whose whole state lies in a body's record, so that results depend neither on
the number of threads nor on a checkpoint in between."""

import numpy as np

from alight_sim.jit import Record, kernel

_U64 = np.uint64
_U32 = np.uint32


@kernel
def random_bits(body: Record) -> np.uint64:
    """SplitMix64."""
    body.random += _U64(0x9E3779B97F4A7C15)
    bits = body.random
    bits = (bits ^ (bits >> _U64(30))) * _U64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> _U64(27))) * _U64(0x94D049BB133111EB)
    return bits ^ (bits >> _U64(31))


@kernel
def scramble(counter: np.uint32) -> np.uint32:
    """Random bits from a counter alone, so that a loop over beams can be vectorised."""
    bits = _U32(_U32(counter ^ (counter >> _U32(16))) * _U32(0x85EBCA6B))
    bits = _U32(_U32(bits ^ (bits >> _U32(13))) * _U32(0xC2B2AE35))
    return _U32(bits ^ (bits >> _U32(16)))


@kernel
def bell(bits: np.uint32) -> np.float32:
    """Near enough to a standard normal: the sum of four random bytes."""
    pairs = _U32((bits & _U32(0x00FF00FF)) + ((bits >> _U32(8)) & _U32(0x00FF00FF)))
    total = np.int32((pairs & _U32(0xFFFF)) + (pairs >> _U32(16)))
    return (np.float32(total) - np.float32(510.0)) * np.float32(1 / 147.8)


@kernel
def uniform(body: Record) -> float:
    """Within [0, 1)."""
    return float(random_bits(body) >> _U64(11)) / 2.0**53


@kernel
def normal(body: Record) -> float:
    return float(bell(_U32(random_bits(body))))
