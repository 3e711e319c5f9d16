import json
import subprocess
import sys

from support import ROOT


def output_of(script, *arguments):
    return subprocess.check_output([sys.executable, ROOT / script, *arguments], text=True)


def test_the_example_reaches_its_goal():
    assert output_of("examples/drive_in_process.py").startswith("reached")


def test_the_simulation_benchmark_reports():
    arguments = "--world passages:0 --repeats 2 --json"
    figures = json.loads(output_of("benchmarks/simulate.py", *arguments.split()))
    slowest, fastest = figures["nav_steps_range"]
    assert 0 < slowest <= figures["nav_steps"] <= fastest
