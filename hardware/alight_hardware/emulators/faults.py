"""What can be made to go wrong."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Miswiring = Literal["reversed-left", "reversed-right", "swapped", "posts"]


@dataclass(frozen=True)
class Faults:
    noise: float = 0.0
    """The share of a serial device's bytes that are damaged or lost; of a radio's packets, lost."""
    delay: float = 0.0
    """Seconds, each way."""
    unplug_every: float = 0.0
    """Seconds between two outages; 0 for none."""
    unplug_for: float = 2.0
    miswired: frozenset[Miswiring] = frozenset()
    """`posts` stand in the lidar's view."""

    def is_unplugged(self, now: float) -> bool:
        return 0 < self.unplug_every <= now % (self.unplug_every + self.unplug_for)


class Transit:
    """Bytes on their way."""

    def __init__(self) -> None:
        self._items: deque[tuple[float, bytes]] = deque()

    def put(self, arrival: float, data: bytes) -> None:
        if data:
            self._items.append((arrival, data))

    def take(self, now: float) -> Iterator[bytes]:
        while self._items and self._items[0][0] <= now + 1e-9:
            yield self._items.popleft()[1]
