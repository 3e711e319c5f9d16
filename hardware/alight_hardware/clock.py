"""Time, as drivers know it. Emulators bring their own, which runs as fast as they can."""

import time


class Clock:
    def now(self) -> float:
        """For watchdogs: it never leaps."""
        return time.monotonic()

    def stamp(self) -> float:
        """For messages."""
        return time.time()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)
