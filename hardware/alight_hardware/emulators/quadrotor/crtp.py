"""The bookkeeping half of a Crazyflie's firmware: the handshake, parameters and log blocks."""

import errno
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

PARAMETERS, SETPOINT, MEMORY, LOG, LOCALISATION, COMMANDER, SUPERVISOR = 2, 3, 4, 5, 6, 7, 9
PLATFORM, LINK = 13, 15
PROTOCOL = 12
_LOG_TYPES = dict(enumerate("BHIbhife", start=1))
_PARAMETER_TYPES = {"B": 0x08, "I": 0x0A, "f": 0x06}
_LARGEST_BLOCK = 26
_DELETE, _START, _STOP, _RESET, _CREATE, _APPEND = range(2, 8)


def packet(port: int, channel: int, data: bytes) -> bytes:
    return bytes([port << 4 | 0x0C | channel]) + data


def _contents(types: Mapping[str, int], request: bytes) -> bytes:
    """The answer to a question about a table."""
    if request[0] == 3:
        return struct.pack("<BHI", 3, len(types), zlib.crc32(repr(types).encode()))
    name, kind = list(types.items())[int.from_bytes(request[1:3], "little")]
    return request[:3] + bytes([kind]) + name.replace(".", "\0").encode() + b"\0"


class Parameters:
    def __init__(self, formats: Mapping[str, str], on_write: Callable[[str], None]) -> None:
        """`formats` are struct's, by name."""
        self.values: dict[str, float] = dict.fromkeys(formats, 0)
        self.stuck: set[str] = set()
        """These ignore what is written to them."""
        self._formats, self._on_write = formats, on_write

    def answer(self, channel: int, request: bytes) -> bytes | None:
        if channel == 0:
            return _contents({n: _PARAMETER_TYPES[f] for n, f in self._formats.items()}, request)
        if channel == 3:
            return None
        name, form = list(self._formats.items())[int.from_bytes(request[:2], "little")]
        if channel == 2 and name not in self.stuck:
            (self.values[name],) = struct.unpack(f"<{form}", request[2:])
            self._on_write(name)
        return request[:2] + b"\0" * (channel == 1) + struct.pack(f"<{form}", self.values[name])


@dataclass
class _Block:
    variables: list[tuple[str, str]] = field(default_factory=list)
    period: int = 0
    """In ticks of 10 ms; 0 while it is stopped."""
    due: int = 0


class Log:
    def __init__(self, formats: Mapping[str, str]) -> None:
        self._types = {name: "?BHIbhife".index(form) for name, form in formats.items()}
        self._blocks: dict[int, _Block] = {}

    def answer(self, tick: int, channel: int, request: bytes) -> bytes:
        if channel == 0:
            return _contents(self._types, request)
        command, number = request.ljust(2, b"\0")[:2]
        return bytes([command, number, self._obey(tick, command, number, request[2:])])

    def due(self, tick: int, read: Callable[[], Mapping[str, float]]) -> Iterator[bytes]:
        for number, block in self._blocks.items():
            if block.period and tick >= block.due:
                block.due, values = tick + block.period, read()
                data = b"".join(_cast(values[name], form) for name, form in block.variables)
                stamp = (10 * tick % 2**24).to_bytes(3, "little")
                yield packet(LOG, 2, bytes([number]) + stamp + data)

    def _obey(self, tick: int, command: int, number: int, data: bytes) -> int:
        blocks = self._blocks
        if command == _RESET:
            blocks.clear()
        elif command == _CREATE and number in blocks:
            return errno.EEXIST
        elif command != _CREATE and number not in blocks:
            return errno.ENOENT
        elif command in (_CREATE, _APPEND):
            names, block = list(self._types), blocks.setdefault(number, _Block())
            # cflib leaves a variable's first byte at the end of a packet that is full.
            entries = struct.iter_unpack("<BH", data[: len(data) // 3 * 3])
            block.variables += [(names[index], _LOG_TYPES[kind & 15]) for kind, index in entries]
            if sum(struct.calcsize(form) for _, form in block.variables) > _LARGEST_BLOCK:
                del blocks[number]
                return errno.E2BIG
        elif command == _DELETE:
            del blocks[number]
        else:
            blocks[number].period, blocks[number].due = data[0] if command == _START else 0, tick
        return 0


def _cast(value: float, form: str) -> bytes:
    """As C would: an integer that is too large wraps."""
    if form in "fe":
        return struct.pack(f"<{form}", value)
    size = struct.calcsize(form)
    return (int(value) % (1 << 8 * size)).to_bytes(size, "little")
