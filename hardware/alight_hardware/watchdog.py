"""A process that acts for a driver which has died or hangs. It is the driver's own, so it is there
whatever started the driver. It needs only the standard library, and so starts at once."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

_DISMISSAL, _LARGEST_MESSAGE = b"dismissed", 1 << 16
_LEAVING_SECONDS = 2.0


class Watchdog:
    """The driver's end. It runs `module`, which inherits `descriptors` and gets their numbers."""

    def __init__(self, module: str, descriptors: Sequence[int] = ()) -> None:
        self._command, self._descriptors = [sys.executable, "-m", module], descriptors
        self._start()

    def feed(self, orders: Any) -> None:
        """What it is to do if nothing more comes, as plain data. This never waits."""
        try:
            self._socket.send(json.dumps(orders).encode(), socket.MSG_NOSIGNAL)
        except BlockingIOError:  # It is still starting.
            pass
        except OSError:  # It is the one that has died.
            self.dismiss()
            self._start()

    def dismiss(self) -> None:
        """Returns once it has let go of the descriptors."""
        with self._socket, suppress(OSError):
            self._socket.settimeout(_LEAVING_SECONDS)
            self._socket.send(_DISMISSAL, socket.MSG_NOSIGNAL)
            self._socket.recv(1)
        self._starter.poll()

    def _start(self) -> None:
        self._socket, far = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.setblocking(False)
        with far:
            self._starter = subprocess.Popen(
                [*self._command, *map(str, self._descriptors)],
                stdin=far.fileno(),
                stdout=subprocess.DEVNULL,
                pass_fds=self._descriptors,
                start_new_session=True,  # Ctrl-Z must not suspend it with the driver.
            )


def detach() -> None:
    """The watchdog's first step: what kills the driver with all of its children must miss it."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    if os.fork():
        os._exit(0)


def alarms(patience: float) -> Iterator[tuple[Literal["hangs", "died"], Any]]:
    """The watchdog's end. Yields the last orders each time that `patience` seconds pass without
    any, and once more if the driver dies. It ends with the driver, or when it is dismissed."""
    orders, line = None, socket.socket(fileno=os.dup(sys.stdin.fileno()))
    line.settimeout(patience)
    while True:
        try:
            message = line.recv(_LARGEST_MESSAGE)
        except TimeoutError:
            if orders is not None:
                yield "hangs", orders
            continue
        if message == _DISMISSAL:
            return
        if not message:
            if orders is not None:
                yield "died", orders
            return
        orders = json.loads(message)
