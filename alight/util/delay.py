"""Things that arrive some time after they were sent."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Item = TypeVar("Item")


class DelayLine(Generic[Item]):
    def __init__(self) -> None:
        self._items: deque[tuple[float, Item]] = deque()

    def put(self, arrival: float, item: Item) -> None:
        self._items.append((arrival, item))

    @property
    def next_arrival(self) -> float:
        return self._items[0][0] if self._items else math.inf

    def take(self, now: float) -> Iterator[Item]:
        """Those that are due, in the order of sending."""
        while self._items and self._items[0][0] <= now + 1e-9:
            yield self._items.popleft()[1]
