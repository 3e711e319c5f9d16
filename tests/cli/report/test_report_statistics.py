"""The arithmetic behind a report: aggregates over seeds, and tallies of bounded size."""

import math

import numpy as np
import pytest
from scipy import stats

from alight.util.thinning import Thinned
from alight_cli.report.seeds import Curve, band_over_seeds, interquartile_mean, over_seeds
from alight_cli.report.tallies import Returns, Timeline


def test_the_interquartile_mean_leaves_out_the_outer_quarters():
    assert interquartile_mean([100, 3, 1, 4, 2, 6, 5, -50]) == 3.5
    assert interquartile_mean([1, 2, 6]) == 3
    values = np.random.default_rng(0).normal(size=(3, 11))
    assert interquartile_mean(values) == pytest.approx(stats.trim_mean(values, 0.25, axis=1))


def test_bootstrap_intervals_are_the_known_ones():
    # Of the 256 resamples of four, 13 have at least three zeros, so a middle of 0: over 2.5%.
    assert over_seeds([0, 1, 2, 3]) == (1.5, 0, 3)
    assert over_seeds([0.7, math.nan, 0.7]) == (0.7, 0.7, 0.7)
    assert over_seeds([0.7, math.nan]) is None
    # The interquartile mean of n uniform values has a variance of 1 / (6 n).
    spread = 1.96 / math.sqrt(6 * 400)
    expected = 0.5, 0.5 - spread, 0.5 + spread
    assert over_seeds(np.linspace(0, 1, 400)) == pytest.approx(expected, abs=0.003)
    assert over_seeds([5, 1, 4, 2, 9, 3]) == over_seeds([1, 2, 3, 4, 5, 9])


def test_a_band_ends_with_the_shortest_seed():
    ends = [(4, 4), (2, 6)]
    band = band_over_seeds([Curve(np.array([0, x]), np.array([0, y])) for x, y in ends])
    assert np.array(band).tolist() == [[0, 2], [0, 4], [0, 2], [0, 6]]


def test_tallies_stay_small_and_right():
    thinned, timeline, returns = Thinned(100), Timeline(), Returns()
    for second in range(36_000):
        if thinned.wants_next():
            thinned.add(second)
        timeline.add(second, "takeovers", second >= 18_016)
    assert thinned.items == list(range(0, 36_000, 512))
    assert timeline.between(np.array([0, 18_016, 35_999]), "takeovers").tolist() == [0, 17_984]
    for scan in np.random.default_rng(0).uniform(0, 100, (300, 400, 2)):
        returns.add(scan)
    assert 1000 < len(returns.points()) <= 60_000
    assert returns.points().max() == pytest.approx(100, abs=1)
