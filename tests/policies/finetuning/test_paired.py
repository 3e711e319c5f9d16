"""Paired runs of two versions."""

from types import SimpleNamespace

import numpy as np
import pytest

from alight_policies.finetuning import paired
from alight_policies.finetuning.paired import PairedRuns
from alight_policies.runtime.policy import load_policy
from lineage import child_of

BASE = load_policy("nav-jackal")
CHILD = child_of(BASE)


def finished(candidate, incumbent, seed=500, **options):
    runs = PairedRuns(candidate, incumbent, incumbent.metadata.robot, seed, **options)
    while runs.work(1.0):
        pass
    return runs


def share_of_gains(monkeypatch, after, before, trials):
    """Of drawn outcomes. Each side is a success, and the mean seconds to a goal."""
    rng = np.random.default_rng(500)

    def drawn(runner, index):
        success, seconds = after if runner.policy is CHILD else before
        outcome = "success" if rng.random() < success else "collision"
        return [paired._Run(outcome, seconds * rng.lognormal(0, 0.05))]

    monkeypatch.setattr(paired, "_runs_of", drawn)
    monkeypatch.setattr(paired, "Runner", lambda x: SimpleNamespace(policy=x.policy, close=list))
    return np.mean([finished(CHILD, BASE).shows_gain for _ in range(trials)])


@pytest.mark.parametrize(
    ("after", "before", "least", "most"),
    [
        ((0.99, 9), (0.7, 6), 0.85, 1),
        ((0.99, 5), (0.99, 6), 0.85, 1),
        ((0.95, 6), (0.95, 6), 0, 0.1),
        ((1, 7), (1, 6), 0, 0),
        ((0.85, 4), (0.95, 6), 0, 0.12),
    ],
    ids=["safer and slower", "quicker", "equal", "slower", "reckless"],
)
def test_a_gain_is_fewer_failures_or_less_time_at_no_risk(monkeypatch, after, before, least, most):
    assert least <= share_of_gains(monkeypatch, after, before, 100) <= most


def test_both_versions_meet_the_same_course_and_a_call_plays_one_episode():
    runs = PairedRuns(CHILD, BASE, BASE.metadata.robot, 500)
    assert runs.work(0) and runs.evidence.episodes == 0
    assert runs.work(0) and runs.evidence.episodes == 1
    assert runs.evidence.seconds == runs.evidence.seconds_before > 0
    assert not runs.shows_gain and not runs.shows_loss


@pytest.mark.slow
def test_a_swarm_that_cannot_fly_is_soon_told_from_one_that_can():
    base = load_policy("swarm-velocity")
    runs = finished(child_of(base, 2.0), base, world="4x4x2", drones=4)
    assert runs.shows_loss and not runs.shows_gain
    assert runs.evidence.episodes <= 4 and runs.evidence.success_before > 0.7
