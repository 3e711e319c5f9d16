"""Finding frames in a stream of bytes that may be split, damaged or joined midway."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce


@dataclass
class Framer:
    marker: bytes
    """What each frame begins with. It may also occur inside one."""
    is_sound: Callable[[bytes], bool]
    length: int
    """Of a frame, apart from what `payload_of` adds."""
    payload_of: Callable[[bytes], int] = lambda head: 0
    """From the first `length` bytes."""
    longest: int = 260
    peek: int = 0
    """`is_sound` also sees so many bytes of the next frame."""
    _waiting: bytes = field(default=b"", init=False)

    def feed(self, received: bytes) -> list[bytes]:
        """The frames that these bytes complete."""
        data, frames, done = self._waiting + received, [], 0
        while (start := data.find(self.marker, done)) >= 0:
            done, end = start, start + self.length
            if end <= len(data):
                end += self.payload_of(data[start:end])
            is_possible = end - start <= self.longest
            if is_possible and end + self.peek > len(data):
                break
            if is_possible and self.is_sound(data[start : end + self.peek]):
                frames.append(data[start:end])
                done = end
            else:
                done += 1
        else:
            done = max(done, len(data) - len(self.marker) + 1)
        self._waiting = data[done:]
        return frames


def xor(data: bytes) -> int:
    return reduce(operator.xor, data, 0)


def crc(bits: int, polynomial: int) -> Callable[[bytes], int]:
    """The function for one that starts from zero, and is neither reflected nor inverted."""
    mask, shift, table = (1 << bits) - 1, bits - 8, []
    for byte in range(256):
        value = byte << shift
        for _ in range(8):
            value = ((value << 1) ^ (polynomial if value >> (bits - 1) else 0)) & mask
        table.append(value)

    def of(data: bytes) -> int:
        value = 0
        for byte in data:
            value = ((value << 8) & mask) ^ table[(value >> shift) ^ byte]
        return value

    return of


def wrapped(difference: int, bits: int) -> int:
    """Between two readings of a counter of that width, the shorter way round."""
    half = 1 << (bits - 1)
    return (difference + half) % (2 * half) - half
