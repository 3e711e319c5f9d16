"""What every simulator of a ground robot has in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from alight.geometry import Array, Pose
from alight.plant import COMMAND_TIMEOUT, TICK, PlantSetup
from alight.readings import MAP_FRAME, STOP, Command, Odometry, PoseFix, Readings, Scan, Truth
from alight_sim.ground.fast import lidar, motion
from alight_sim.ground.fast.records import BODY, draw_robot_params
from alight_sim.ground.fast.scene import build_scene

_FIX_TICKS = round(0.2 / TICK)
_FIX_SIGMA, _FIX_YAW_SIGMA = 0.03, 0.02
_SILENT_TICKS = round(COMMAND_TIMEOUT / TICK)


class GroundSimulator(ABC):
    """The watchdog, the drivetrain's delay and lag, odometry, and the sensors' timing and noise.
    A subclass moves the body and casts the rays."""

    def __init__(self, setup: PlantSetup) -> None:
        self._setup, self._robot = setup, setup.robot
        self._scene = build_scene([setup.world], setup.robot)
        self.reset([Pose()], 0)

    @abstractmethod
    def _tick(self, command: Command) -> bool:
        """Moves `_body` on by TICK, and returns whether a scan falls due."""

    @abstractmethod
    def _cast(self) -> Array:
        """Exact float32 ranges from where the body is, at the scan's `_angles`."""

    def close(self) -> None:  # noqa: B027
        """For a subclass that holds more than memory."""

    @property
    def time(self) -> float:
        return self._ticked + self._left_over

    @property
    def _ticked(self) -> float:
        """The time of the last tick, which the readings tell of."""
        return int(self._body["tick"]) * TICK

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._params = draw_robot_params(self._robot, 1, self._random, self._setup.randomise)[0]
        self._body = np.zeros(1, BODY)[0]
        self._body["random"] = self._random.integers(1 << 63)
        motion.place(self._scene, self._body, self._params, *map(float, starts[0]))
        spread = self._robot.randomise.lidar_beams * self._setup.randomise
        beams = round(self._robot.lidar.beams * self._random.uniform(1 - spread, 1 + spread))
        angle_min, increment = self._robot.lidar.beam_pattern(beams)
        self._angles = angle_min + increment * np.arange(beams)
        self._command, self._silent_ticks, self._left_over = STOP, 0, 0.0

    def send(self, command: Command) -> None:
        self._command, self._silent_ticks = command if command.is_finite else STOP, 0

    def advance(self, seconds: float) -> Sequence[Readings]:
        """What is left of a tick counts in the next call, so that any control rate is kept."""
        body, readings = self._body, Readings()
        ticks, share = divmod(round((seconds + self._left_over) / TICK, 6), 1)
        first_tick = int(body["tick"])
        last_tick = first_tick + int(ticks)
        self._left_over = share * TICK
        body["touched"] = False
        for _ in range(first_tick, last_tick):
            self._silent_ticks += 1
            is_due = self._tick(self._command if self._silent_ticks <= _SILENT_TICKS else STOP)
            if is_due and body["next_scan"] > last_tick * TICK:  # Only the newest is returned.
                readings.scan = self._scan()
        if first_tick == 0 and readings.scan is None:
            readings.scan = self._scan()
        pose = Pose(*(float(body[f"odom_{axis}"]) for axis in Pose._fields))
        speeds = float(body["odom_speed"]), float(body["odom_turn_rate"])
        readings.odom = Odometry.planar(self._ticked, pose, *speeds)
        if self._robot.bumper:
            readings.contact = bool(body["touched"])
        if self._setup.pose_fixes and math.ceil(first_tick / _FIX_TICKS) * _FIX_TICKS < last_tick:
            noise = self._random.normal(0, (_FIX_SIGMA, _FIX_SIGMA, _FIX_YAW_SIGMA))
            fixed = Pose(*(self._true_pose() + noise).tolist())
            readings.pose = PoseFix(self._ticked, fixed, _FIX_SIGMA, _FIX_YAW_SIGMA)
        return [readings]

    def truth(self) -> Sequence[Truth]:
        body = self._body
        speeds = float(body["speed"]), float(body["turn_rate"])
        state = Odometry.planar(self._ticked, self._true_pose(), *speeds, MAP_FRAME)
        walkers = body["walkers"][: body["walker_count"]].copy()
        return [Truth(state, bool(body["touched"]), walkers)]

    def _true_pose(self) -> Pose:
        return Pose(*(float(self._body[axis]) for axis in Pose._fields))

    def _scan(self) -> Scan:
        sensor, angles, ranges = self._robot.lidar, self._angles, self._cast()
        lidar.corrupt(self._body, self._params, len(ranges), sensor.range_max, ranges)
        pattern = float(angles[0]), float(angles[1] - angles[0])
        return Scan(self._ticked, *pattern, sensor.range_min, sensor.range_max, ranges)
