"""Emulated devices that run by the real clock, in a thread, for drivers in other processes."""

import threading
import time
from contextlib import closing, contextmanager

import numpy as np

from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.geometry import Pose
from alight.plant import PlantSetup, make_simulator
from alight.robots import load_robot
from alight.worlds import Box, World
from alight.worlds.room import load_room
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.bench import GroundBench
from alight_hardware.emulators.ground.chassis import for_emulation
from alight_hardware.emulators.quadrotor.bench import SwarmBench
from alight_hardware.fitting import fitted

ROOM = "4x4x2"


class LiveBench:
    def __init__(self, bench, simulator, arguments, is_driven):
        self.bench, self.simulator, self.is_driven = bench, simulator, is_driven
        self.arguments = arguments | bench.addresses
        """For launching the drivers."""
        self.was_driven, self.after_step = False, lambda: None
        self._closing, self._thread = threading.Event(), threading.Thread(target=self._run)
        bench.step()  # It compiles the kernels.
        self._thread.start()

    def close(self):
        self._closing.set()
        self._thread.join()
        self.bench.close()

    def _run(self):
        due = time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            self.bench.step()
            self.was_driven |= self.is_driven()
            self.after_step()
            due = max(due + self.bench.tick, time.monotonic() - 0.2)


def assignments(arguments):
    return [f"{name}:={value}" for name, value in arguments.items()]


@contextmanager
def ground_bench(folder, base, lidar="lds01"):
    """A robot in a pen, 5 m by 4. It `is_driven` while its firmware tells a wheel to turn."""
    devices = {"base": base, "lidar": lidar}
    robot = fitted(load_robot("turtlebot3"), devices)
    walls = [Box(x, 0, 0, 0.1, 4) for x in (-2, 3)] + [Box(0.5, y, 0, 5, 0.1) for y in (-2, 2)]
    setup = for_emulation(PlantSetup(robot, World("pen", (-3, -3, 4, 3), tuple(walls))))
    with closing(make_simulator("fast", setup)) as simulator:
        simulator.reset([Pose()], 0)
        bench = GroundBench(simulator, robot, folder, Faults())
        live = LiveBench(bench, simulator, devices, lambda: bool(bench.chassis.wanted.any()))
        with closing(live):
            yield live


@contextmanager
def swarm_bench():
    """Two Crazyflies with decks. They are driven while any has a setpoint other than to stop."""
    robot = load_robot("crazyflie")
    setup = SwarmSetup(robot, load_room(ROOM, 0), 2, has_autopilot=False)
    with closing(make_swarm_simulator("fast", setup)) as simulator:
        simulator.reset(np.array([(x, 0, robot.radius, 0) for x in (-0.5, 0.5)]), 0)
        bench = SwarmBench(simulator, robot, Faults())

        def is_driven():
            return any(each.setpoint.mode != "stop" for each in bench.drones)

        with closing(LiveBench(bench, simulator, {}, is_driven)) as live:
            yield live
