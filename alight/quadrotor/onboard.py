"""What the driver, the exporter and the emulator must agree on about a policy on board."""

import math
import struct
import zlib
from typing import NamedTuple

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.worlds.room import Room

NEIGHBOURS_IN_A_PACKET = 4
_KIND, _STAMP_SECONDS = 0xA1, 0.004
_NEIGHBOUR = struct.Struct("<B3h")


class Build(NamedTuple):
    """Tells one export from another: its parameters `alight.policy` and `alight.room`."""

    policy: int
    room: int

    @classmethod
    def of(cls, policy_digest: str, room: Room) -> "Build":
        numbers = np.append(Airspace.of(room).prisms, [room.height, room.speed_limit])
        millimetres = np.rint(1000 * numbers).astype("<i4")
        return cls(int(policy_digest[:8], 16), zlib.crc32(millimetres.tobytes()))


def packet_time(now: float) -> float:
    """The latest time that a packet's stamp can tell."""
    return math.floor(now / _STAMP_SECONDS + 1e-6) * _STAMP_SECONDS


def neighbour_packet(now: float, positions: Array, drone: int) -> bytes:
    """For the app channel: a kind, a stamp, and the number and millimetres of the drones nearest to
    `drone`. `positions` (n, 3) are those at `packet_time(now)`, and NaN where they are unknown."""
    distances = np.square(positions - positions[drone]).sum(axis=1)
    distances[drone] = math.nan
    nearest = [x for x in distances.argsort()[:NEIGHBOURS_IN_A_PACKET] if distances[x] >= 0]
    millimetres = np.rint(1000 * positions[nearest]).clip(-32767, 32767).astype(int)
    head = bytes([_KIND, round(packet_time(now) / _STAMP_SECONDS) % 256])
    return head + b"".join(
        _NEIGHBOUR.pack(x, *at) for x, at in zip(nearest, millimetres, strict=True)
    )
