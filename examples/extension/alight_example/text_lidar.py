"""A driver: a home-made lidar that prints "DEGREES MILLIMETRES" on each line. `lidar:=text`."""

import re

from alight_hardware.lidars.lidar import Lidar


class TextLidar(Lidar):
    bauds = (115200,)
    reach = (0.05, 4.0)
    _rest = b""

    def exchange(self, now: float, received: bytes) -> bytes:
        *lines, rest = (self._rest + received).split(b"\n")
        self._rest = rest[-100:]
        for line in lines:
            if match := re.fullmatch(rb"(\d{1,3}) (\d{1,5})\r?", line):
                self.report(now, [(float(match[1]), float(match[2]))])
        return b""
