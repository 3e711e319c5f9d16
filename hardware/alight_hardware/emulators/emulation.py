"""What the plants on emulated devices have in common."""

from contextlib import ExitStack
from typing import Any

from alight.plant import Plant
from alight_hardware.clock import Clock


class Emulation(Clock):
    """Drivers on a bench of emulated devices, whose clock this is, around a simulator."""

    bench: Any
    """Its `time` is that of the devices, which also run while the world waits for them."""
    _simulator: Plant
    _connection: ExitStack
    """Closes the bench and the drivers, which each reset makes anew."""
    _began_at = 0.0

    @property
    def time(self) -> float:
        """Seconds of the world."""
        return self._simulator.time - self._began_at

    def now(self) -> float:
        return self.bench.time

    def stamp(self) -> float:
        return self.time

    def close(self) -> None:
        self._connection.close()
        self._simulator.close()
