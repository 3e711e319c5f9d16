"""What `alight emulate` does."""

import json
import math
import shlex
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from alight.errors import AlightError
from alight.flight.plant import FLIGHT_TICK, SwarmSetup, make_swarm_simulator
from alight.ground.courses import Floor
from alight.plant import PlantSetup, make_simulator
from alight.robots import Quadrotor, Robot, load_robot
from alight.tasks.swarm.places import pads_in
from alight.util.files import make_folder
from alight.util.signals import stop_event
from alight.worlds import load_world
from alight.worlds.room import is_generated_room, load_room
from alight_hardware.emulators.chassis import for_emulation
from alight_hardware.emulators.faults import Faults, Miswiring
from alight_hardware.emulators.ground_bench import GroundBench
from alight_hardware.emulators.quadrotor.bench import SwarmBench
from alight_hardware.fitting import fitted
from alight_policies.runtime.policy import shipped_names
from alight_ros.systems.system import check_namespace

_MOST_SECONDS_BEHIND, _MOCAP_TICKS = 0.2, 2


@dataclass(frozen=True)
class Emulation:
    """The command's options."""

    robot: str | None
    base: str
    lidar: str
    ports: Path | None
    drones: int | None
    udp_port: int
    mocap: bool
    namespace: str
    firmware: Path | None
    plant: str
    world: str | None
    noise: float
    delay: float
    unplug_every: float
    unplug_for: float
    miswired: tuple[Miswiring, ...]
    seconds: float | None
    window: bool
    seed: int

    def run(self, as_json: bool) -> None:
        flies = bool(self.drones or self.firmware or self.mocap)
        name = self.robot or ("crazyflie" if flies else "turtlebot3")
        devices = {"base": self.base, "lidar": self.lidar, "mocap": self.mocap}
        robot = fitted(load_robot(name), devices)
        faults = Faults(
            self.noise, self.delay, self.unplug_every, self.unplug_for, frozenset(self.miswired)
        )
        arguments = {"plant": "hardware", "robot": name} | {k: v for k, v in devices.items() if v}
        with ExitStack() as stack:
            bench: GroundBench | SwarmBench
            if isinstance(robot, Quadrotor):
                bench, step = self._swarm(stack, robot, faults)
                system, arguments["world"] = "swarm", self.world or "4x4x2"
            elif flies:
                raise AlightError(f"{robot.name} is a ground robot. Leave out the drones' options")
            else:
                bench = self._ground(stack, robot, faults)
                system, step = "nav", bench.step
                if len(bench.addresses) < 2:
                    system = "drivers"
                    del arguments["plant"]
                elif f"nav-{robot.name}" not in shipped_names():
                    arguments["policy"] = "none"
            stack.callback(bench.close)
            stopping = stop_event()
            arguments |= bench.addresses
            words = shlex.join(f"{key}:={value}" for key, value in arguments.items())
            click.echo(json.dumps(arguments) if as_json else f"alight up {system} {words}")
            self._keep_pace(step, bench.tick, stopping)

    def _keep_pace(
        self, step: Callable[[], object], tick: float, stopping: threading.Event
    ) -> None:
        due = time.monotonic()
        ends = due + (math.inf if self.seconds is None else self.seconds)
        while not stopping.wait(max(due - time.monotonic(), 0)) and due < ends:
            step()
            due = max(due + tick, time.monotonic() - _MOST_SECONDS_BEHIND)

    def _ground(self, stack: ExitStack, robot: Robot, faults: Faults) -> GroundBench:
        robot.drivers.check_any(robot.name)
        world = load_world(self.world or "clutter", robot, self.seed)
        setup = for_emulation(PlantSetup(robot, world, window=self.window))
        simulator = make_simulator(self.plant, setup)
        stack.callback(simulator.close)
        simulator.reset([Floor(world, robot).central_start()], self.seed)
        folder = self.ports or Path(
            stack.enter_context(tempfile.TemporaryDirectory(None, "alight-"))
        )
        return GroundBench(simulator, robot, make_folder(folder).absolute(), faults, self.seed)

    def _swarm(
        self, stack: ExitStack, robot: Quadrotor, faults: Faults
    ) -> tuple[SwarmBench, Callable[[], object]]:
        if self.miswired or self.ports:
            raise AlightError("--fault and --ports are for a ground robot. Leave them out")
        world, count = self.world or "4x4x2", self.drones or 2
        room = load_room(world, 0.0 if is_generated_room(world) else None, self.seed)
        setup = SwarmSetup(robot, room, count, window=self.window, has_autopilot=False)
        simulator = make_swarm_simulator(self.plant, setup)
        stack.callback(simulator.close)
        pads = pads_in(room, count, robot.radius, np.random.default_rng(self.seed))
        simulator.reset(np.column_stack([pads, np.zeros(count)]), self.seed)
        bench = SwarmBench(simulator, robot, faults, self.udp_port, self.firmware)
        if not robot.drivers.mocap:
            return bench, bench.step
        from alight_ros.mocap import MotionCapture
        from alight_ros.running import ros_session

        try:
            namespace = check_namespace(self.namespace)
        except ValueError as error:
            raise AlightError(f"--namespace: {error}") from error
        stack.enter_context(ros_session(True, ["emulate"]))
        cameras = MotionCapture(simulator.names, namespace)

        def step() -> None:
            bench.step()
            if round(bench.time / FLIGHT_TICK) % _MOCAP_TICKS == 0:
                cameras.publish(simulator.truth().states)

        return bench, step
