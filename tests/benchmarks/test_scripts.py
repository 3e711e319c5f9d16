import json
import shutil
import subprocess
import sys

import pytest

from alight_ros.discovery import has_rclpy
from support import ROOT


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], text=True)


def test_the_example_reaches_its_goal():
    assert output_of("examples/drive_in_process.py").startswith("reached")


def test_the_swarms_example_reaches_its_goals():
    assert output_of("examples/fly_in_process.py").startswith("all four swapped corners")


@pytest.mark.skipif(not has_rclpy(), reason="rclpy cannot be installed on this machine")
@pytest.mark.slow
def test_the_swarms_benchmark_reports():
    arguments = "drones:=2 plant:=fast pace:=lockstep --seconds 2 --json"
    figures = json.loads(output_of("benchmarks/swarm_ros.py", *arguments.split()))
    assert figures["commands_a_second"] / figures["real_time_factor"] == pytest.approx(25, rel=0.2)
    assert figures["flown_by_the_policy"] > 0.9


@pytest.mark.skipif(not (has_rclpy() and shutil.which("chromium")), reason="needs rclpy, chromium")
@pytest.mark.slow
def test_the_consoles_benchmark_reports():
    figures = json.loads(output_of("benchmarks/console.py", "--presses", "4", "--json"))
    assert 0 < figures["stalled_median_ms"] <= figures["stalled_p95_ms"]


@pytest.mark.parametrize("gap", ["loaded", "distant"])
@pytest.mark.slow
def test_the_fine_tuning_benchmark_reports(gap):
    arguments = f"--gap {gap} --seeds 1 --minutes 0.5 --goals 4 --plant fast --json"
    figures = json.loads(output_of("benchmarks/finetune.py", *arguments.split()))
    assert figures["robot_minutes"] == 0.5
    assert figures["mean_after"] == figures["runs"][f"{gap}, repair"]["0.5 min"]["success"]
    assert figures["runs"][f"{gap}, repair"]["0 min"]["versions"] == [0]


@pytest.mark.slow
def test_the_benchmark_of_a_settings_file_reports():
    arguments = "--minutes 0.1 --episodes 4 --repeats 1 --json"
    figures = json.loads(output_of("benchmarks/own_task.py", *arguments.split()))
    assert figures["episodes"] == 4
    assert min(figures["steps"], figures["config_vs_default"]) > 0


@pytest.mark.slow
def test_the_simulation_benchmark_reports():
    arguments = "--world passages:0 --no-peers --repeats 1 --json"
    figures = json.loads(output_of("benchmarks/simulate.py", *arguments.split()))
    assert min(figures[key] for key in ("dynamics_steps", "swarm_steps", "nav_steps")) > 0
    assert {"crowd_cost", "large_map_cost"} < set(figures)
    assert "nav_vs_irsim" not in figures


@pytest.mark.slow
def test_the_training_benchmark_gives_no_time_to_a_run_that_misses_its_score():
    arguments = "--part ppo --part swarm --no-peers --repeats 1 --seeds 1 --steps 1 --flights 2"
    figures = json.loads(output_of("benchmarks/train.py", *arguments.split(), "--json"))
    assert figures["ppo_matmul_share"] > 0
    assert figures["swarm_scores"][0] < 0.97
    assert figures["swarm_seconds"] is None


@pytest.mark.skipif(not has_rclpy(), reason="rclpy cannot be installed on this machine")
@pytest.mark.slow
def test_the_control_benchmark_reports():
    figures = json.loads(output_of("benchmarks/control.py", "--scans", "10", "--json"))
    assert 0 < figures["latency_p99_ms"] <= figures["longest_latency_ms"]
    assert 0 < figures["planner_mb"] < figures["pilot_rss_mb"]


@pytest.mark.slow
def test_the_drivers_benchmark_reports():
    arguments = "--policy nav-jackal --policy swarm-rotor --goals 2 --json"
    figures = json.loads(output_of("benchmarks/drivers.py", *arguments.split()))
    assert [each["through_the_drivers"] > 0.8 for each in figures.values()] == [True, True]


@pytest.mark.slow
def test_the_classifiers_benchmark_reports(backbone):
    arguments = "--learned 2 --held-out 1 --run alone --minutes 0.3 --goals 2 --json"
    figures = json.loads(output_of("benchmarks/classifier.py", *arguments.split()))
    assert (figures["learned_marks"], figures["marks"]) == (16, 8)
    assert figures["alone"]["success"] == figures["shipped"]["success"]  # Before learning begins.
