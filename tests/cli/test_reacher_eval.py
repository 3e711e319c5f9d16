"""`alight eval` of a family from outside: examples/reacher."""

import pytest

from alight.evaluation.results import read_evaluation
from support import alight, figures


def test_its_policy_is_scored_and_kept(reach_policy, tmp_path):
    scored = figures("eval", reach_policy, "--episodes", 15, "--out", tmp_path)
    assert scored["success"] > 0.5
    assert scored["success"] + scored["timeout"] == pytest.approx(1)
    kept = read_evaluation(tmp_path)
    outcomes = [each.outcomes for each in kept.plants["fast"].episodes]
    assert (kept.task, kept.robot) == ("reach", "reacher")
    assert outcomes.count(["success"]) / 15 == scored["success"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--world empty", "--world is for the nav or swarm task"),
        ("--sweep", "family reacher has no factors for --sweep"),
        ("--video a.mp4", "family reacher has no picture for --video"),
    ],
)
def test_what_it_lacks_is_refused(reach_policy, tmp_path, options, cause):
    result = alight("eval", reach_policy, *options.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
