"""A simulated robot, as its devices feel it: wheels to turn, and walls to measure."""

import math
from dataclasses import replace

import numpy as np

from alight.geometry import Array, wrap_angle
from alight.plant import TICK, PlantSetup, Simulator
from alight.readings import Command, Readings
from alight.robots.ground import Robot
from alight_hardware.emulators.faults import Miswiring

_SCAN_RATE, _BEAMS = 25.0, 720
_POSTS, _POST_WIDTH = np.radians([-135.0, 135.0]), math.radians(8)
_HOURS = 2.0


def for_emulation(setup: PlantSetup) -> PlantSetup:
    """With scans so frequent that each point of a turn shows its own moment, as a real one does."""
    robot = setup.robot
    lidar = robot.lidar.model_copy(update={"rate": _SCAN_RATE, "beams": _BEAMS})
    return replace(setup, robot=robot.model_copy(update={"lidar": lidar, "bumper": True}))


class Chassis:
    """Pairs are of the base's left and right channel, whichever wheels these are wired to."""

    def __init__(
        self, simulator: Simulator, robot: Robot, miswired: frozenset[Miswiring] = frozenset()
    ) -> None:
        self.robot, self._simulator, self._has_posts = robot, simulator, "posts" in miswired
        self.wanted = np.zeros(2)
        """The wheels' rates, in rad/s."""
        self.rates = np.zeros(2)
        self.is_touching = self.is_lifted = self.is_at_cliff = False
        self.charge = 0.95
        radius, half_track = robot.drive.wheel_radius, robot.drive.effective_track / 2
        signs = [-1 if name in miswired else 1 for name in ("reversed-left", "reversed-right")]
        to_wheels = np.array([[1, -half_track], [1, half_track]]) * np.c_[signs] / radius
        self._to_channels = to_wheels[::-1] if "swapped" in miswired else to_wheels
        self._to_motion = np.linalg.inv(self._to_channels)
        (first,) = simulator.advance(TICK)
        assert first.odom is not None
        assert first.scan is not None
        self.odom, self._scan = first.odom, first.scan
        self._angles, self._angles_at = np.zeros(2), 0.0

    def move(self, now: float) -> Readings:
        """On by one TICK, until `now`."""
        self._simulator.send(Command(*(self._to_motion @ self.wanted).tolist()))
        (readings,), before = self._simulator.advance(TICK), self.odom.pose
        self.odom, self._scan = readings.odom or self.odom, readings.scan or self._scan
        step = before.inverse().compose(self.odom.pose)
        turned = self._to_channels @ (step.x, wrap_angle(step.yaw))
        self._angles, self._angles_at, self.rates = self._angles + turned, now, turned / TICK
        self.is_touching = bool(readings.contact)
        self.charge = max(self.charge - TICK / (3600 * _HOURS), 0.0)
        return readings

    def angles(self, time: float) -> Array:
        """How far the wheels had turned at a time within the last tick, in radians."""
        return np.asarray(self._angles - self.rates * max(self._angles_at - time, 0.0))

    def ranges(self, angles: Array) -> Array:
        """Metres along the lidar's own angles; not finite where it sees nothing."""
        scan = self._scan
        along = (angles - scan.angle_min + scan.angle_increment / 2) % math.tau
        beams = (along / scan.angle_increment).astype(int)
        ranges = np.append(scan.ranges, np.inf)[np.minimum(beams, len(scan.ranges))]
        if self._has_posts:
            off_post = np.abs((angles[..., None] - _POSTS + math.pi) % math.tau - math.pi)
            near = 0.95 * self.robot.footprint.inner_radius
            ranges = np.where(off_post.min(axis=-1) < _POST_WIDTH / 2, near, ranges)
        return np.asarray(ranges)
