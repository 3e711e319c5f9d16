"""A serial cable with an emulated device at its far end."""

import fcntl
import os
import select
import struct
import tty
from contextlib import suppress
from pathlib import Path

from numpy.random import Generator

from alight.util.delay import DelayLine
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.firmware import Firmware

_TCGETS2, _TERMIOS2 = 0x802C542A, struct.Struct("40xI")  # Linux's way to any baud rate.


class Cable:
    """A pty, reached by a link at `path`. A pty carries bytes at any baud rate, but the client's
    setting can be read: at a wrong one, both ends get noise."""

    def __init__(self, path: Path, firmware: Firmware, rng: Generator) -> None:
        self._path, self._firmware, self._random = path, firmware, rng
        self._inward, self._outward = DelayLine[bytes](), DelayLine[bytes]()
        self._pty: int | None = None
        self._is_open = False
        self._plug_in()

    def deliver(self, now: float, faults: Faults) -> None:
        """To the device, what the client has sent."""
        if faults.is_unplugged(now):
            self.close()
        elif self._pty is None:
            self._plug_in()
        if self._pty is None:
            return
        was_open, self._is_open = self._is_open, not self._is_hung_up(self._pty)
        if self._is_open and not was_open:
            self._firmware.notice_opening(now)
        with suppress(OSError):  # There is nothing to read, or nobody to read from.
            self._inward.put(now + faults.delay, self._at_clients_baud(os.read(self._pty, 1 << 16)))
        for data in self._inward.take(now):
            self._outward.put(now + faults.delay, self._firmware.hear(now, data))

    def collect(self, now: float, faults: Faults) -> None:
        """From the device, all that it has said until now."""
        self._outward.put(now + faults.delay, self._firmware.run(now))
        data = b"".join(self._outward.take(now))
        if data and self._pty is not None and self._is_open:
            with suppress(OSError):  # A client that does not read loses bytes.
                os.write(self._pty, self._damaged(self._at_clients_baud(data), faults.noise))

    def close(self) -> None:
        if self._pty is not None:
            self._path.unlink(missing_ok=True)
            os.close(self._pty)
            self._pty, self._is_open = None, False

    def _plug_in(self) -> None:
        self._pty, client = os.openpty()
        tty.setraw(client)
        os.set_blocking(self._pty, False)
        if self._path.is_symlink():  # Left by an emulator that was killed.
            self._path.unlink()
        self._path.symlink_to(os.ttyname(client))
        os.close(client)

    @staticmethod
    def _is_hung_up(pty: int) -> bool:
        poll = select.poll()
        poll.register(pty, select.POLLHUP)
        return bool(poll.poll(0))

    def _at_clients_baud(self, data: bytes) -> bytes:
        if not data or self._pty is None or self._firmware.baud is None:
            return data
        (baud,) = _TERMIOS2.unpack(fcntl.ioctl(self._pty, _TCGETS2, bytes(_TERMIOS2.size)))
        return data if baud == self._firmware.baud else self._random.bytes(len(data))

    def _damaged(self, data: bytes, share: float) -> bytes:
        if not share:
            return data
        damaged = bytearray(data)
        for _ in range(self._random.binomial(len(data), share)):
            at = int(self._random.integers(max(len(damaged), 1)))
            damaged[at : at + 1] = self._random.bytes(int(self._random.integers(2)))
        return bytes(damaged)
