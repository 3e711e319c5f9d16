"""benchmarks/swarm_safety.py, in its quick form."""

import json
import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.slow
def test_slow_rammed_and_misled_drones_touch_nothing():
    arguments = "--quick --json --seed 1 --part slow --part rammed --part drifting"
    command = [sys.executable, ROOT / "benchmarks/swarm_safety.py", *arguments.split()]
    trials = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["trials"]
    assert [each["with_a_fast_contact"] for each in trials.values()] == [0, 0, 0]
    assert trials["slow"]["success"] > 0.95
    assert trials["rammed"]["mean_speed"] > 0.5
    assert trials["drifting"]["stopped_with_a_cause"] > 0.1
