"""Choosing where to practise."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from alight.geometry import Array

CHOICES = 8
"""So many routes are worth comparing."""
_NEAR, _PULL, _MOST_COUNTED = 0.6, 2.0, 3


def favour_failure_sites(routes: Sequence[Array], failure_sites: Array, rng: Generator) -> int:
    """The index of one of the routes (points, axes), more often of one that passes places
    (n, axes) where things went wrong. Every route keeps a chance, so that no place is forgotten."""
    weights = np.ones(len(routes))
    for index, route in enumerate(routes if len(failure_sites) else ()):
        passed = np.linalg.norm(route[:, None] - failure_sites, axis=2).min(axis=0) < _NEAR
        weights[index] += _PULL * min(passed.sum(), _MOST_COUNTED)
    return int(rng.choice(len(routes), p=weights / weights.sum()))
