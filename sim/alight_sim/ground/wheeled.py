"""What the simulators with a physics engine have in common: the robot stands on real wheels."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alight.geometry import Array, Pose, wrap_angle
from alight.ground.scan import beam_directions
from alight.plant import TICK
from alight.readings import Command
from alight_sim.ground.fast import motion
from alight_sim.ground.simulator import GroundSimulator

Spins = tuple[float, float]
"""Of the left and the right wheels, in rad/s; positive drives forward."""


class Rolled(NamedTuple):
    """The engine's state after a tick."""

    pose: Pose
    spins: Spins
    touched: bool
    """Whether the robot touched anything but the floor during the tick."""


def _turning(spins: Spins, factor: float) -> Spins:
    """With that many times the difference: wheels further apart turn a robot less."""
    extra = (factor - 1) * (spins[1] - spins[0]) / 2
    return spins[0] - extra, spins[1] + extra


class WheeledSimulator(GroundSimulator):
    """The engine's wheels have the nominal size and track. The shared drivetrain tells them how
    fast to turn, and odometry counts how far they did."""

    @abstractmethod
    def _put(self, pose: Pose) -> None:
        """The robot at rest there, with its wheels still."""

    @abstractmethod
    def _put_walkers(self, positions: list[list[float]]) -> None:
        """x and y of each. It is only called for a world that has some."""

    @abstractmethod
    def _roll(self, before: Spins, after: Spins) -> Rolled:
        """One TICK of physics, over which the motors' targets go from `before` to `after`."""

    def reset(self, starts: Sequence[Pose], seed: int) -> None:
        super().reset(starts, seed)
        self._spins = (0.0, 0.0)
        # A smaller or slipping wheel covers the ground of a sound one that turns more slowly.
        to_radians = float(self._params["grip"]) / self._robot.drive.wheel_radius
        self._gains = [to_radians * float(self._params[f"{x}_scale"]) for x in ("left", "right")]
        self._show_walkers()
        self._put(starts[0])

    def _ray_directions(self) -> Array:
        """(beams, 3) unit vectors of base_link, in the scan's order."""
        bearings = beam_directions(self._robot.lidar, self._angles)
        bearings = bearings + self._params["lidar_yaw_error"]
        return np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])

    def _tick(self, command: Command) -> bool:
        body, params, gains = self._body, self._params, self._gains
        if self._setup.world.walkers:
            motion.move_walkers(self._scene, body, params)
            self._show_walkers()
        rims = motion.drive_wheels(body, params, float(command.forward), float(command.turn))
        track_scale = self._robot.dynamics.track_scale
        wanted = _turning((rims[0] * gains[0], rims[1] * gains[1]), 1 / track_scale)
        before, self._spins = self._spins, wanted
        pose, spins, touched = self._roll(before, self._spins)
        spins = _turning(spins, track_scale)
        moved = self._true_pose().inverse().compose(pose)
        body["x"], body["y"], body["yaw"] = pose
        body["speed"], body["turn_rate"] = moved.x / TICK, wrap_angle(moved.yaw) / TICK
        body["touched"] |= touched
        return motion.finish_tick(body, params, spins[0] / gains[0], spins[1] / gains[1])

    def _show_walkers(self) -> None:
        if count := len(self._setup.world.walkers):
            self._put_walkers(self._body["walkers"][:count, :2].tolist())
