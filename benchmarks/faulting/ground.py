"""Running systems of a TurtleBot3. It counts as stopped when it has been told to stop."""

import math
import time
from abc import abstractmethod
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST_STAMPED, Message
from alight.ground.courses import Floor
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP, Command
from alight.robots import Robot, load_robot, of_family
from alight.worlds import load_world
from alight_families.drivers import DriverArguments
from alight_families.ground.launch import NavArguments
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.ground.bench import GroundBench
from alight_hardware.emulators.ground.chassis import for_emulation
from alight_hardware.fitting import fitted
from alight_ros.parameters import PLANT_KIND
from alight_ros.systems.guard import GuardArguments
from alight_ros.topics import Publisher
from faulting.rig import Halt, Rig
from faulting.watching import paced

CLOCK = {"/clock": "rosgraph_msgs/msg/Clock"}
_SENSORS = {topic: READING_TYPES[topic] for topic in ("scan", "odom")}
_WORLD = "empty"


class GroundRig(Rig):
    family, period = "ground", 0.1
    watched_seconds = 1.2

    @abstractmethod
    def is_told_to_stop(self) -> bool: ...

    def is_moving(self) -> bool:
        return not self.is_told_to_stop()

    def halt(self, lands: bool) -> Halt:
        began = moved_at = time.monotonic()

        def note() -> None:
            nonlocal moved_at
            moved_at = time.monotonic() if self.is_moving() else moved_at

        self.watcher.spin(self.watched_seconds, note)
        return Halt(None if self.is_moving() else moved_at - began)

    def nav(self, **given: object) -> dict[str, object]:
        return {"record": str(self.recording), "goals": "own", "autostart": False, **given}


class Devices(GroundRig):
    """alight's drivers on emulated devices. What counts is what the firmware tells its motors."""

    base = "opencr"

    def assemble(self) -> None:
        given = self.nav(plant="hardware", finetune=True, console=True, **self.emulate())
        self.add(system := self.described(NavArguments, **given), ["plant"], _SENSORS)
        self.add(system)

    def emulate(self) -> dict[str, str]:
        """Returns the ports."""
        robot = of_family(fitted(load_robot("turtlebot3"), {"base": self.base}), Robot)
        world = load_world(_WORLD, robot, self.seed)
        simulator = make_simulator("fast", for_emulation(PlantSetup(robot, world)))
        self._stack.callback(simulator.close)
        simulator.reset([Floor(world, robot).central_start()], self.seed)
        bench = GroundBench(simulator, robot, self.folder, Faults(), self.seed)
        self.bench = self._stack.enter_context(closing(bench))
        self.watcher.chores.append(paced(bench.tick, bench.step))
        return bench.addresses

    def is_told_to_stop(self) -> bool:
        return not self.bench.chassis.wanted.any()


class BaseAlone(Devices):
    """Drivers without a pilot. The watcher has the robot turn on the spot."""

    watched_seconds = 2.6

    def assemble(self) -> None:
        given = {"base": self.base, "base_port": self.emulate()["base_port"], "lidar": "none"}
        self.add(self.described(DriverArguments, robot="turtlebot3", **given))
        cmd_vel = Publisher(self.watcher, TWIST_STAMPED, "cmd_vel")
        turning = messages.stamped_twist_fields(Command(0.0, 1.0), 0.0)
        self.watcher.chores.append(paced(self.period, lambda: cmd_vel.publish(turning)))
        self._has_odom = False
        self.watcher.hear(READING_TYPES["odom"], "odom", self._on_odom)

    @property
    def driver(self) -> str:
        return "policy" if self._has_odom else ""

    def set_off(self, needs_learner: bool = False) -> None:
        self.watcher.spin(0.1)
        self._has_odom = False
        super().set_off()

    def _on_odom(self, message: Message) -> None:
        self._has_odom = True


def alone(name: str) -> type[Rig]:
    return type(name, (BaseAlone,), {"base": name})


class Simulated(GroundRig):
    """What counts is the last message on `cmd_vel`, as for a base that never times out."""

    def __init__(self, stack: ExitStack, folder: Path, seed: int) -> None:
        self._command, self._metres_from_origin = STOP, 0.0
        super().__init__(stack, folder, seed)
        self.watcher.hear(READING_TYPES["odom"], "ground_truth", self._on_truth)
        self.watcher.hear(TWIST_STAMPED, "cmd_vel", self._on_command)

    def assemble(self) -> None:
        given = self.nav(plant="fast", world=_WORLD, seed=self.seed)
        self.add(system := self.described(NavArguments, **given), ["plant"], _SENSORS | CLOCK)
        self.add(system)

    def set_off(self, needs_learner: bool = False) -> None:
        self._command = STOP  # After a runaway, the last command is still one to move.
        super().set_off(needs_learner)

    def is_told_to_stop(self) -> bool:
        return self._command == STOP

    def has_left_its_start(self) -> bool:
        return self._metres_from_origin > 1

    def _on_truth(self, message: Message) -> None:
        self._metres_from_origin = math.hypot(*messages.odometry_of(message).pose[:2])

    def _on_command(self, message: Message) -> None:
        self._command = messages.command_of(message)


class External(Simulated):
    """The simulator plays a robot with its own ROS drivers. It has a camera."""

    def assemble(self) -> None:
        self.add_body()
        given = self.nav(plant="external", camera=self._video(), finetune=True, learner="remote")
        self.add(self.described(NavArguments, **given))

    def add_body(self) -> None:
        """As a node on its own: a simulation would end beside a real robot's pilot."""
        system = self.described(NavArguments, plant="fast", world=_WORLD)
        self.add(replace(system, environment={**system.environment, PLANT_KIND: ""}), ["plant"])

    def _video(self) -> str:
        path = str(self.folder / "camera.avi")
        writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 2, (64, 48))
        for frame in range(10):
            writer.write(np.full((48, 64, 3), 20 * frame, np.uint8))
        writer.release()
        return path


class Remote(External):
    """Its pilot is at the other end of a radio link, and `alight up guard` runs on the robot."""

    def assemble(self) -> None:
        self.add_body()
        self.add(self.described(GuardArguments))
        system = self.described(NavArguments, **self.nav(plant="external", guard="remote"))
        self.add(system, ["pilot"], {"cmd_vel": TWIST_STAMPED})
