"""What can be made to go wrong."""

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
