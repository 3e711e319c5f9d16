"""What the drivers of all serial devices have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from alight.robots.ground import Robot

_SILENT_AFTER = 1.0
Decoded = TypeVar("Decoded")


class Device(ABC, Generic[Decoded]):
    """One connection to a device. It has no port or clock: bytes come in, and bytes go out."""

    bauds: ClassVar[tuple[int, ...]]
    """Tried in turn, unless the robot file names one."""
    advice: ClassVar[str]
    """What to check if it says nothing."""
    patience = 2.0
    """Seconds that it may stay silent before it is ready."""

    def __init__(self, robot: Robot, now: float) -> None:
        self.robot, self.heard_at = robot, now
        self.is_ready = False
        self.problem = ""
        """What the device itself reports to be wrong, and the cure."""
        self.dtr = True
        """The level that the port's DTR line is to have."""
        self._decoded: list[Decoded] = []

    @abstractmethod
    def exchange(self, now: float, received: bytes) -> bytes:
        """Called about every 20 ms, perhaps with nothing. Returns what to send."""

    def farewell(self) -> bytes:
        """What leaves it at rest."""
        return b""

    def take(self) -> list[Decoded]:
        """What it has reported since the last call."""
        decoded, self._decoded = self._decoded, []
        return decoded

    def is_silent(self, now: float) -> bool:
        return now - self.heard_at > (_SILENT_AFTER if self.is_ready else self.patience)
