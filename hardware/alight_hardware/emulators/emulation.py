"""What the plants on emulated devices have in common."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Protocol

from alight.plant import Plant
from alight_hardware.clock import Clock


class Bench(Protocol):
    @property
    def time(self) -> float:
        """Seconds of the devices, which also run while the world waits for them."""


class Emulation(Clock, ABC):
    """Drivers on a bench of emulated devices, whose clock this is, around a simulator."""

    bench: Bench
    _simulator: Plant
    _connection: ExitStack
    """Closes the bench and the drivers, which each reset makes anew."""

    @property
    @abstractmethod
    def time(self) -> float:
        """Seconds of the world."""

    def now(self) -> float:
        return self.bench.time

    def stamp(self) -> float:
        return self.time

    def close(self) -> None:
        self._connection.close()
        self._simulator.close()
