"""What stops a robot whose driver, a process of its own here, dies or hangs."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest

from alight_hardware.crazyflies.lander import Landing
from benches import ground_bench, swarm_bench
from emulating import BASES

PREAMBLE = """
import json, sys
from alight.robots import load_robot
from alight_hardware.fitting import fitted
robot = fitted(load_robot(sys.argv[1]), json.loads(sys.argv[2]))
"""
TURNING = """
from alight.readings import Command
from alight_hardware.ground.plant import HardwarePlant
plant = HardwarePlant(robot)
for _ in range(3000):
    plant.send(Command(0.0, 1.0))
    plant.advance(0.02)
"""
CLIMBING = """
from contextlib import suppress
import numpy as np
from alight.errors import AlightError
from alight.flight.states import VELOCITY, Commands
from alight_hardware.crazyflies.plant import CrazyfliePlant
plant = CrazyfliePlant(robot)
while plant.problems:
    plant.advance(0.04)
for _ in range(1500):
    for drone in 0, 1:
        with suppress(AlightError):
            plant.takeoff(drone)
    plant.send(Commands(np.full(2, VELOCITY), np.array([(0, 0, 0.2, 0)] * 2)))
    plant.advance(0.04)
"""


@contextmanager
def driver(script, robot, bench):
    command = [sys.executable, "-c", PREAMBLE + script, robot, json.dumps(bench.arguments)]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def watchdogs_of(bench):
    """The processes that hold its base's port, and are no driver."""
    port = os.path.realpath(bench.arguments["base_port"])
    return [
        each
        for each in psutil.process_iter(["cmdline"])
        if "alight_hardware.bases.stopper" in (each.info["cmdline"] or ())
        and os.path.realpath(f"/proc/{each.pid}/fd/{each.info['cmdline'][-1]}") == port
    ]


@pytest.mark.parametrize(
    "base", [pytest.param(x, marks=[pytest.mark.thorough] * (x != "create2")) for x in BASES]
)
def test_a_base_is_stopped_while_its_driver_hangs_and_when_it_dies(tmp_path, base):
    with ground_bench(tmp_path, base, "none") as bench, driver(TURNING, "turtlebot3", bench) as own:
        until(bench.is_driven)
        own.send_signal(signal.SIGSTOP)
        until(lambda: not bench.is_driven())
        own.send_signal(signal.SIGCONT)
        until(bench.is_driven)
        assert watchdogs_of(bench)
        own.kill()
        until(lambda: not watchdogs_of(bench))  # So the port is free for the next driver.
        stopped_at = bench.bench.time
        until(lambda: bench.bench.time > stopped_at + 0.1)  # Sooner than any firmware's timeout.
        assert not bench.is_driven()


@pytest.mark.thorough
def test_a_watchdog_that_dies_is_replaced(tmp_path):
    with (
        ground_bench(tmp_path, "create2", "none") as bench,
        driver(TURNING, "turtlebot3", bench) as own,
    ):
        until(lambda: bench.is_driven() and watchdogs_of(bench))
        time.sleep(0.5)
        for each in (first := watchdogs_of(bench)):
            each.kill()
        until(lambda: set(watchdogs_of(bench)) - set(first))
        time.sleep(0.2)
        own.kill()
        until(lambda: not bench.is_driven())


@pytest.mark.thorough
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_drones_are_flown_down_without_their_driver(fate):
    with swarm_bench() as bench, driver(CLIMBING, "crazyflie", bench) as own:
        climbs = []

        def heights():
            return bench.simulator.truth().states.positions[:, 2]

        until(lambda: heights().min() > 0.9)
        bench.after_step = lambda: climbs.extend(bench.simulator.truth().states.velocities[:, 2])
        own.send_signal(fate)
        until(lambda: heights().max() < 0.07 and not bench.is_driven())
        assert min(climbs) > -0.8  # A fall from there ends at over 4 m/s.
        assert not any(each.is_locked for each in bench.bench.drones)


def test_a_landing_suits_the_drone():
    aloft = Landing("usb://0", True, 1.0, 0.0, None, 10)
    assert aloft.setpoint(3.0)[1][0] == 8
    assert aloft._replace(protocol=8).setpoint(3.0)[1][0] == 1  # Old firmware lacks type 8.
    assert aloft._replace(hover_thrust=40_000).setpoint(0.0) == (3, bytes(12) + b"\xc0\x8f")
    assert aloft._replace(is_aloft=False).setpoint(0.0) == aloft.setpoint(4.0) == (7, b"\0")
    assert aloft.setpoint(6.0) is None
