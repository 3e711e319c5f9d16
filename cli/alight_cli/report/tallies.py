"""Containers that stay small however much is put into them, by growing coarser."""

import numpy as np

from alight.geometry import Array


class Timeline:
    """Sums of named amounts, in bins of time."""

    _BINS = 2048

    def __init__(self) -> None:
        self._width = 0.25
        self._sums: dict[str, Array] = {}

    def add(self, seconds: float, name: str, amount: float = 1.0) -> None:
        while seconds >= self._width * self._BINS:
            self._width *= 2
            for sums in self._sums.values():
                sums[:] = np.pad(sums.reshape(-1, 2).sum(axis=1), (0, self._BINS // 2))
        if name not in self._sums:
            self._sums[name] = np.zeros(self._BINS)
        self._sums[name][int(seconds / self._width)] += amount

    def between(self, edges: Array, name: str) -> Array:
        """The sum (n,) between each two of `edges` (n + 1,), which are moved to the bins' own."""
        totals = np.cumsum([0.0, *self._sums.get(name, np.zeros(self._BINS))])
        bins = np.floor(edges / self._width).astype(int)
        bins[-1] += 1  # What happened in the last instant counts.
        return np.diff(totals[np.minimum(bins, self._BINS)])


class Returns:
    """The cells of the plane in which a sensor saw something."""

    _MOST_CELLS, _BATCH = 60_000, 200

    def __init__(self) -> None:
        self._size = 0.04
        self._cells: Array = np.empty(0, complex)
        self._counts: Array = np.empty(0)
        self._waiting: list[Array] = []

    def add(self, points: Array) -> None:
        """Of one scan, (n, 2)."""
        self._waiting.append(np.unique(self._cells_of(points @ (1, 1j) / self._size)))
        if len(self._waiting) >= self._BATCH:
            self._merge()

    def points(self) -> Array:
        """(n, 2): those seen in several scans, which leaves out noise and most passers-by."""
        self._merge()
        least = min(3.0, np.median(self._counts)) if len(self._counts) else 0
        centres = (self._cells[self._counts >= least] + (0.5 + 0.5j)) * self._size
        return np.column_stack([centres.real, centres.imag])

    def _merge(self) -> None:
        cells = np.concatenate([self._cells, *self._waiting])
        counts = np.pad(self._counts, (0, len(cells) - len(self._counts)), constant_values=1)
        self._waiting = []
        while True:
            self._cells, index = np.unique(cells, return_inverse=True)
            self._counts = np.bincount(index, counts)
            if len(self._cells) <= self._MOST_CELLS:
                return
            cells, counts = self._cells_of(self._cells / 2), self._counts
            self._size *= 2

    @staticmethod
    def _cells_of(places: Array) -> Array:
        return np.asarray(np.floor(places.real) + 1j * np.floor(places.imag))
