"""What a lidar's driver gives."""

from collections.abc import Iterable
from typing import ClassVar

from alight.robots.ground import Robot
from alight_hardware.ground.device import Device

Return = tuple[float, float]
"""Degrees counter-clockwise from the device's front, and millimetres; 0 mm is no return."""


class Lidar(Device):
    """A subclass hands what it decodes to `report`, in the order of measuring."""

    reach: tuple[float, float]
    """The least and the greatest range, in metres."""
    advice: ClassVar[str] = "Check that it spins, and that its USB port gives enough power"

    def __init__(self, robot: Robot, now: float) -> None:
        super().__init__(robot, now)
        self._returns: list[Return] = []

    def report(self, now: float, returns: Iterable[Return]) -> None:
        self._returns += returns
        self.heard_at, self.is_ready = now, True

    def take(self) -> list[Return]:
        returns, self._returns = self._returns, []
        return returns
