"""Sequential tests by betting (e-processes), which are valid at any stopping time."""

from statistics import fmean

MARGIN = 0.1
"""A version whose success is lower by this much must not be put in use."""


class EProcess:
    """The wealth of a gambler who begins with 1. If no gain is positive in expectation, given all
    before it, the wealth ever reaches k with a chance of at most 1 / k (Ville's inequality).

    The first wealth is split evenly among `stakes`, each the share of it that is bet every time,
    since the best one depends on the truth.
    """

    def __init__(self, *stakes: float) -> None:
        self._stakes, self._wealths = stakes, [1.0] * len(stakes)

    def bet(self, gain: float) -> None:
        """`gain` is -1 or more."""
        pairs = zip(self._stakes, self._wealths, strict=True)
        self._wealths = [wealth * (1 + stake * gain) for stake, wealth in pairs]

    @property
    def value(self) -> float:
        return fmean(self._wealths)
