"""The gaps that only a person can teach."""

import importlib

import pytest

from support import ROOT


@pytest.mark.parametrize("gap", ["kerb", "keep-right"])
@pytest.mark.slow
def test_a_few_takeovers_teach_what_no_sensor_shows(gap, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    taught = importlib.import_module("taught")
    monkeypatch.setattr(taught, "GOALS", 8)
    figures = taught.TAUGHT[gap](501, "pybullet")
    assert figures["before"] < 0.75 <= figures["after"]
    assert 0 < figures["takeovers"] <= 10
