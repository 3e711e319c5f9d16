"""A serial port that never blocks, and says how to cure what goes wrong with it."""

import errno
import os
import termios
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from alight.errors import AlightError

_MOST_BYTES = 1 << 16
_FAILURES = (OSError, termios.error)


class Port:
    """Every failure is an AlightError."""

    def __init__(self, path: str, baud: int) -> None:
        self._dtr = True
        try:
            self._serial = serial.Serial(path, baud, timeout=0, exclusive=True)
        except (*_FAILURES, ValueError) as error:
            raise AlightError(_cure_for(error, baud)) from error
        # An FTDI adapter otherwise holds bytes back for 16 ms. Others refuse the setting.
        with suppress(*_FAILURES, ValueError, NotImplementedError):
            self._serial.set_low_latency_mode(True)

    def fileno(self) -> int:
        return self._serial.fileno()

    def read(self) -> bytes:
        try:
            return self._serial.read(_MOST_BYTES)
        except _FAILURES as error:
            raise AlightError("it was unplugged, or another program reads the port") from error

    def write(self, data: bytes, dtr: bool) -> None:
        if dtr != self._dtr:
            self._dtr = dtr
            with suppress(*_FAILURES):  # Not every port has the line.
                self._serial.dtr = dtr
        try:
            # pyserial's own write either blocks, or takes a stall of this process for a failure.
            if data and os.write(self.fileno(), data) < len(data):
                raise BlockingIOError
        except _FAILURES as error:
            raise AlightError("it was unplugged, or takes no more bytes") from error

    def close(self) -> None:
        with suppress(*_FAILURES):
            self._serial.close()


def _cure_for(error: Exception, baud: int) -> str:
    number = getattr(error, "errno", None)
    if number in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        present = ", ".join(sorted(each.device for each in comports() if each.vid)) or "none"
        return f"there is no such port. Plug it in, or name another (USB ports here: {present})"
    if number in (errno.EACCES, errno.EPERM):
        return "no permission. Run `sudo usermod -aG dialout $USER`, and log in again"
    if number in (errno.EBUSY, errno.EAGAIN):
        return "the port is busy. Stop the program that holds it; `fuser -v PORT` names that"
    if isinstance(error, ValueError):
        return f"the port cannot run at {baud} baud. Use another adapter"
    return "it is not a serial port. Name one, such as /dev/ttyUSB0"
