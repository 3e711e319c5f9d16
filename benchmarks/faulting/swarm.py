"""Running systems of two Crazyflies, of which the first is watched, by the simulator's truth."""

import math
import time
from abc import abstractmethod
from contextlib import closing

import numpy as np

from alight.core import messages
from alight.core.messages import READING_TYPES, Message
from alight.flight.plant import SwarmSetup, make_swarm_simulator
from alight.flight.states import States
from alight.quadrotor import messages as flight
from alight.robots import Quadrotor, load_robot, of_family
from alight.tasks.swarm.places import pads_in
from alight.worlds.room import load_room
from alight_families.quadrotor.launch import SwarmArguments
from alight_families.quadrotor.mocap import MotionCapture
from alight_hardware.emulators.faults import Faults
from alight_hardware.emulators.quadrotor.bench import SwarmBench
from alight_hardware.emulators.quadrotor.crazyflie import CrazyflieEmulator
from alight_hardware.fitting import fitted
from faulting.ground import CLOCK
from faulting.rig import Halt, Rig
from faulting.watching import paced, tapped

_ROOM, _DRONES = "8x8x2", 2
_FLYING_SPEED, _HOLDING_SPEED, _HARDEST_TOUCHDOWN = 0.5, 0.2, 2.0  # In m/s.
_ON_THE_FLOOR, _LONGEST_LANDING, _WATCHED_HOVER = 0.07, 12.0, 3.0


class SwarmRig(Rig):
    family, prefix, period = "quadrotor", "cf0/", 0.04

    @abstractmethod
    def truth(self) -> States: ...

    def is_moving(self) -> bool:
        return self._level_speed() > _FLYING_SPEED

    def halt(self, lands: bool) -> Halt:
        began = moved_at = time.monotonic()
        sinking = 0.0

        def is_down() -> bool:
            nonlocal moved_at, sinking
            moved_at = time.monotonic() if self._level_speed() > _HOLDING_SPEED else moved_at
            sinking = max(sinking, -self.truth().velocities[0, 2])
            return bool(self.truth().positions[0, 2] < _ON_THE_FLOOR)

        has_landed = self.watcher.spin(_LONGEST_LANDING if lands else _WATCHED_HOVER, is_down)
        stands = has_landed or self._level_speed() < _HOLDING_SPEED
        is_unharmed = sinking < _HARDEST_TOUCHDOWN and has_landed == lands
        return Halt(moved_at - began if stands else None, bool(is_unharmed))

    def swarm(self, **given: object) -> dict[str, object]:
        fixed = {"world": _ROOM, "density": 0, "goals": "own", "autostart": False}
        return {"record": str(self.recording), "seed": self.seed, **fixed, **given}

    def _level_speed(self) -> float:
        return math.hypot(*self.truth().velocities[0, :2])


class SimulatedSwarm(SwarmRig):
    options: tuple[tuple[str, object], ...] = ("finetune", True), ("console", True)

    def assemble(self) -> None:
        self._truth = States.at_rest(1)
        self.watcher.hear(READING_TYPES["odom"], "cf0/ground_truth", self._on_truth)
        given = self.swarm(plant="fast", drones=_DRONES, **dict(self.options))
        taps = {"cf0/odom": READING_TYPES["odom"], flight.STATES_TOPIC: flight.STATES} | CLOCK
        taps["cf0/cmd_vel"] = messages.TWIST_STAMPED
        self.add(system := self.described(SwarmArguments, **given), ["plant"], taps)
        self.add(system)

    def truth(self) -> States:
        return self._truth

    def _on_truth(self, message: Message) -> None:
        self._truth.put(0, messages.odometry_of(message))


class PilotEach(SimulatedSwarm):
    options = (("pilots", "each"),)
    recorded = "cf0"


class Crazyflies(SwarmRig):
    """alight's driver, through cflib, on emulated drones under motion capture."""

    def assemble(self) -> None:
        robot = of_family(fitted(load_robot("crazyflie"), {"mocap": True}), Quadrotor)
        room, random = load_room(_ROOM, 0.0, self.seed), np.random.default_rng(self.seed)
        setup = SwarmSetup(robot, room, _DRONES, has_autopilot=False)
        self._simulator = self._stack.enter_context(closing(make_swarm_simulator("fast", setup)))
        self._pads = np.column_stack([pads_in(room, _DRONES, robot.radius, random), [0] * _DRONES])
        self._simulator.reset(self._pads, self.seed)
        self.bench = self._stack.enter_context(
            closing(SwarmBench(self._simulator, robot, Faults()))
        )
        names = self._simulator.names
        cameras = MotionCapture(list(map(tapped, names)), self.watcher.get_namespace())
        for name in names:
            self.watcher.tap(messages.POSE, f"{name}/mocap")
        self.watcher.chores.append(paced(self.bench.tick, self.bench.step))
        self.watcher.chores.append(paced(0.02, lambda: cameras.publish(self.truth())))
        given = self.swarm(plant="hardware", mocap=True, **self.bench.addresses)
        self.add(self.described(SwarmArguments, **given))

    def truth(self) -> States:
        return self._simulator.truth().states

    def revive(self) -> None:
        """Drones that have fallen are put back on their pads, and switched off and on."""
        if "plant" in self.dead:
            self.watcher.spin(_LONGEST_LANDING, self._is_radio_free)
        if any(each.is_locked or each.is_crashed for each in self.bench.drones):
            self._simulator.reset(self._pads, self.seed)
            self.bench.drones[:] = (
                CrazyflieEmulator(True, None, self.bench.time) for _ in range(_DRONES)
            )
        super().revive()

    def _is_radio_free(self) -> bool:
        """A dead driver's watchdog keeps it for a while after the landing."""
        return all(self.bench.time - each.set_at > 0.5 for each in self.bench.drones)
