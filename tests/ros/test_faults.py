"""A short seeded run of benchmarks/faults.py, and the soak."""

import json
import subprocess
import sys

import pytest

from support import ROOT

pytest.importorskip("rclpy", reason="rclpy cannot be installed on this machine")


def figures_of(script, *arguments):
    command = [sys.executable, ROOT / "benchmarks" / script, *arguments, "--json"]
    return json.loads(subprocess.check_output(command))


def injected(*patterns):
    only = (f"--only={each}" for each in patterns)
    figures = figures_of("faults.py", "--trials=1", "--seed=1", *only)
    print(json.dumps(figures, indent=1))
    assert (figures["runaways"], figures["disturbed"]) == (0, 0)
    assert figures["worst_lost_s"] <= 1
    return figures


@pytest.mark.thorough
def test_a_ground_robot_is_stopped():
    of_devices = "pilot killed", "*stamped anew", "second publisher*"
    figures = injected(*(f"devices: {x}" for x in of_devices), "remote: relay killed")
    # The aim of 0.5 s is the benchmark's to judge, on a quiet machine.
    assert 0 < figures["worst_stop_s"] < 0.8


@pytest.mark.thorough
def test_a_ground_robot_drives_on_with_a_full_disk():
    """On a system of its own: after several outages of its sensors, a pilot may rightly stand."""
    injected("devices: disk full")


@pytest.mark.slow
def test_a_drone_holds_and_lands():
    figures = injected("crazyflies: pilot killed", "crazyflies: markers swapped", "up swarm: Ctrl*")
    assert figures["worst_hold_s"] > 0


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_every_fault_once():
    figures = injected("*")
    assert figures["worst_stop_s"] <= 0.5
    left = figures["firmware_only"]
    assert left["crazyflies: radio lost"]["runaways"] == 1  # So the benchmark does see one.


@pytest.mark.slow
def test_a_short_soak_loses_no_step():
    figures = figures_of("soak.py", "--minutes=0.5")
    assert figures["steps"] > 100
    assert figures["lost_steps"] == 0
    assert set(figures["growth_mb_an_hour"]) == {"plant", "pilot", "learner", "console"}
