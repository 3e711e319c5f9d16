"""The watchdog of a base. It shares the driver's open port, since opening one anew may reset a
board."""

import math
import os
import sys
import time
from contextlib import suppress

from alight_hardware.watchdog import Watchdog, alarms, detach

_PATIENCE = 0.3  # As long as a driver waits for a command.
_FEEDING_SECONDS = 0.05
_REPEATS, _REPEAT_SECONDS = 3, 0.04  # A line may damage a byte.


class Stopper(Watchdog):
    """The driver's end. `halt` is for a driver that hangs; `farewell` follows if it has died."""

    def __init__(self, port: int, halt: bytes, farewell: bytes) -> None:
        super().__init__(__name__, [port])
        self._orders, self._fed_at = {"hangs": halt.hex(), "died": farewell.hex()}, -math.inf

    def reassure(self, now: float) -> None:
        if now - self._fed_at >= _FEEDING_SECONDS:
            self._fed_at = now
            self.feed(self._orders)


def main() -> None:
    detach()
    port = int(sys.argv[1])
    with suppress(OSError):  # The base was unplugged.
        for fate, orders in alarms(_PATIENCE):
            for _ in range(_REPEATS):
                os.write(port, bytes.fromhex(orders["hangs"]))
                time.sleep(_REPEAT_SECONDS)
            if fate == "died":
                os.write(port, bytes.fromhex(orders["died"]))
                print("alight: the base's driver died, so it was told to stop", file=sys.stderr)
    os.close(port)  # Before the driver learns of this process's end, and opens the port again.


if __name__ == "__main__":
    main()
