"""What a lidar's driver gives."""

from collections.abc import Iterable
from typing import ClassVar

from alight_hardware.ground.device import Device

Return = tuple[float, float]
"""Degrees counter-clockwise from the device's front, and millimetres; 0 mm is no return."""


class Lidar(Device[Return]):
    """A subclass hands what it decodes to `report`, in the order of measuring."""

    reach: tuple[float, float]
    """The least and the greatest range, in metres."""
    advice: ClassVar[str] = "Check that it spins, and that its USB port gives enough power"

    def report(self, now: float, returns: Iterable[Return]) -> None:
        self._decoded += returns
        self.heard_at, self.is_ready = now, True
