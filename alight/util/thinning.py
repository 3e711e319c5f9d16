"""An even sample of a stream of any length."""

from typing import Generic, TypeVar

Item = TypeVar("Item")


class Thinned(Generic[Item]):
    """Every `stride`-th of the items offered, and at most `most` of them."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self.stride, self._most, self._offered = 1, most, 0

    def wants_next(self) -> bool:
        """Counts an offer. If it is wanted, `add` it."""
        self._offered += 1
        return (self._offered - 1) % self.stride == 0

    def add(self, item: Item) -> None:
        self.items.append(item)
        if len(self.items) > self._most:
            self.items, self.stride = self.items[::2], 2 * self.stride
