"""What the drivers of all serial devices have in common."""

from abc import ABC, abstractmethod
from typing import ClassVar

from alight.robots.ground import Robot

_SILENT_AFTER = 1.0


class Device(ABC):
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

    @abstractmethod
    def exchange(self, now: float, received: bytes) -> bytes:
        """Called about every 20 ms, perhaps with nothing. Returns what to send."""

    def farewell(self) -> bytes:
        """What leaves it at rest."""
        return b""

    def is_silent(self, now: float) -> bool:
        return now - self.heard_at > (_SILENT_AFTER if self.is_ready else self.patience)
