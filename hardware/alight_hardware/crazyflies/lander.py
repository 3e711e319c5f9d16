"""The watchdog of the Crazyflies' driver: it takes the radio over, and lands those that fly.

The firmware cuts the motors 2 s after the last setpoint, which is too soon to connect and fetch
states. So each drone is brought straight down, from the height that the driver last knew.
"""

import os
import signal
import struct
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

from alight_hardware.crazyflies.connection import started_crtp
from alight_hardware.crazyflies.descent import LOCKING_SECONDS, blind_seconds, blind_thrust
from alight_hardware.watchdog import alarms, detach

_PATIENCE, _PERIOD, _OPENING_SECONDS = 1.0, 0.04, 2.0
_SINKING_SPEED, _SPARE_METRES = 0.4, 0.3
_UNSTEERED_SECONDS = 0.5  # So long the firmware follows a last setpoint, which may be a climb.
# Ports and types of CRTP. cflib's Commander needs a whole connection to pack the same.
_ATTITUDE_PORT, _GENERIC_PORT, _STOP, _VELOCITY, _OLD_VELOCITY = 3, 7, 0, 8, 1
_LAST_OLD_PROTOCOL = 8


class Landing(NamedTuple):
    """What the driver last knew of a drone that needs setpoints."""

    uri: str
    is_aloft: bool
    height: float
    """Metres above the floor."""
    climb: float
    """In m/s."""
    hover_thrust: float | None
    """In the firmware's units, for a drone that has no position without the driver."""
    protocol: int
    """The version of CRTP that its firmware speaks."""

    def setpoint(self, seconds: float) -> tuple[int, bytes] | None:
        """The port and the payload, so long after the takeover. None once it needs no more."""
        height = self.height + max(self.climb, 0.0) * _UNSTEERED_SECONDS
        if not self.is_aloft:
            down_after = 0.0
        elif self.hover_thrust is None:
            down_after = (height + _SPARE_METRES) / _SINKING_SPEED
        else:
            down_after = blind_seconds(height, self.climb)
        if seconds >= down_after:
            is_needed = seconds < down_after + LOCKING_SECONDS
            return (_GENERIC_PORT, bytes([_STOP])) if is_needed else None
        if self.hover_thrust is None:
            kind = _VELOCITY if self.protocol > _LAST_OLD_PROTOCOL else _OLD_VELOCITY
            return _GENERIC_PORT, struct.pack("<B4f", kind, 0, 0, -_SINKING_SPEED, 0)
        thrust = blind_thrust(self.hover_thrust, seconds)
        return _ATTITUDE_PORT, struct.pack("<3fH", 0, 0, 0, thrust)


def _land(crtp: Any, landing: Landing) -> None:
    began, link = time.monotonic(), None
    while link is None and time.monotonic() - began < _OPENING_SECONDS:
        with suppress(Exception):  # cflib raises anything while the radio is not yet free.
            link = crtp.get_link_driver(landing.uri, None, lambda error: None)
        time.sleep(_PERIOD * (link is None))
    began = time.monotonic()
    while link is not None and (setpoint := landing.setpoint(time.monotonic() - began)):
        packet = crtp.crtpstack.CRTPPacket()
        packet.port, packet.data = setpoint
        link.send_packet(packet)
        time.sleep(_PERIOD)


def main() -> None:
    detach()
    crtp = started_crtp()
    for fate, (driver, rows) in alarms(_PATIENCE):
        landings = [Landing(*row) for row in rows]
        if fate == "hangs" and any(each.is_aloft for each in landings):
            with suppress(ProcessLookupError):
                os.kill(driver, signal.SIGKILL)  # It holds the radio.
        elif fate == "died" and landings:
            threads = [threading.Thread(target=_land, args=(crtp, each)) for each in landings]
            for thread in threads:
                thread.start()
            with suppress(OSError):
                print("alight: the drones' driver died, so they are landed", file=sys.stderr)
            for thread in threads:
                thread.join()
    os._exit(0)  # cflib's threads would outlive the links.


if __name__ == "__main__":
    main()
