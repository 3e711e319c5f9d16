"""The signals that ask a process to end: Ctrl-C, SIGTERM, and the closing of its terminal."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stop_event() -> threading.Event:
    """From now on, they only set it."""
    stopping = threading.Event()
    for number in _SIGNALS:
        signal.signal(number, lambda *_: stopping.set())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    return stopping


@contextmanager
def interruptible(status: int = 0) -> Iterator[None]:
    """For a long wait: they end the process at once, by unwinding it."""
    handlers = {number: signal.signal(number, lambda *_: sys.exit(status)) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextmanager
def ctrl_c_held_back() -> Iterator[None]:
    """From the processes that are started meanwhile, until they call `stop_event`. While Python
    imports, it would end them with a traceback."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
