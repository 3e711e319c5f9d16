"""How far a model's answers to a log's commands lie from that log.

Odometry is foretold from the commands. The lidar's moves are foretold from odometry as it was
measured, so a base that does not do as it is told cannot pass for one with other wheels."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog, poses_at
from alight.robots.ground import Robot
from alight_sim import fitting
from alight_sim.fitting import Values
from alight_sim.ground.identification.moves import Matcher, Moves, seen_from_lidar
from alight_sim.ground.identification.odometry import steps_of
from alight_sim.ground.identification.replay import Replay

_LONGEST_STEP = 1.0
_STALL_STEPS, _HINDERED = 9, 0.3
_BEFORE_AND_AFTER = np.array([-0.7, 0.2])  # A span's reach, within which a contact spoils it.
_LEAST_SPEEDS = np.array([0.02, 0.08])


class Comparison:
    def __init__(self, log: DriveLog, robot: Robot, matcher: Matcher) -> None:
        self.log, self.robot = log, robot
        self._times, self._steps = steps_of(log.odometry)
        self._spans = spans = np.column_stack([self._times[:-1], self._times[1:]])
        self._seconds = np.diff(spans)
        self.speeds = self._steps / self._seconds
        """(n, 2): odometry's mean speed and turn rate over each span."""
        limits = robot.limits
        fastest = max(3 * limits.speed, 3.0), max(3 * limits.turn_rate, 6.0)
        self._is_sound = (np.abs(self.speeds) < fastest).all(axis=1) & ~_are_long(spans)
        self.replay = Replay(log, robot, (self.speeds * self._is_sound[:, None])[:1].sum(axis=0))
        # What was commanded before the log began is unknown.
        moves, breaks = matcher.moves, np.append(self._times[0], spans[~self._is_sound])
        is_whole = ~_meet(moves.times, breaks, 0.0)
        slipped = moves.times[is_whole & self._are_hindered(moves)].ravel()
        stalled = spans[self._are_stalled(), 0]
        contacts = np.sort(np.concatenate([matcher.touches, slipped, stalled, breaks]))
        self.is_free = self._is_sound & ~_meet(spans, contacts, _BEFORE_AND_AFTER)
        """(n,): of the spans, those that no contact, stall or break of odometry has spoiled."""
        is_kept = ~_meet(moves.times, contacts, _BEFORE_AND_AFTER)
        self.moves = Moves(*(each[is_kept] for each in moves))
        self.stalled_share = len(stalled) / max(len(spans), 1)
        self.unmatched = len(matcher.failures) + len(slipped) // 2
        """How many pairs of scans did not move as odometry did, by far."""
        self.is_moving = np.asarray((np.abs(self.speeds[self.is_free]) > _LEAST_SPEEDS).any(axis=1))
        """Of the free spans."""
        squares = np.square(self.speeds[self.is_free]).sum(axis=0) / max(self.is_moving.sum(), 1)
        self.typical = np.sqrt(squares) + _LEAST_SPEEDS
        """Speed and turn rate."""
        self._usual, self._spread = 0.02 * self.typical, np.ones(3)
        starts = spans[self.is_free, 0].repeat(2), self.moves.times[:, 0].repeat(3)
        self.times = np.concatenate(starts)
        """Of each residual: odometry's come first."""

    @property
    def moving_seconds(self) -> float:
        return float(self._seconds[self.is_free][self.is_moving].sum())

    def residuals(self, values: Values) -> Array:
        speeds, moves = self.errors(values)
        return np.append(speeds / self._usual, self._whitened(moves) / self._spread)

    def errors(self, values: Values) -> tuple[Array, Array]:
        """Of odometry's speeds (n, 2) over the free spans, and of the lidar's moves (m, 3)."""
        surplus = self._surplus(values)
        moves = self.predict(values, surplus * self._is_sound[:, None])
        return -(surplus / self._seconds)[self.is_free], moves - self.moves.poses

    def odometry_residuals(self, values: Values) -> Array:
        return np.ravel(-(self._surplus(values) / self._seconds)[self.is_free] / self._usual)

    def rescale(self, values: Values) -> None:
        """From now on, residuals are in units of the usual size that they have with those."""
        speeds, moves = self.errors(values)
        if self.is_moving.any():
            self._usual = np.maximum(0.02 * self.typical, fitting.spread(speeds[self.is_moving]))
        if len(moves):
            self._spread = np.maximum(1.0, fitting.spread(self._whitened(moves)))

    def predict(self, values: Values, surplus: Array | None = None) -> Array:
        """The lidar's moves (m, 3): from the commands alone, or with the `surplus` (n, 2) of
        odometry's steps over the model's."""
        times = self.replay.times + values["delay"] + values["body_delay"]
        travel, slid, yaws = self.replay.totals(values)[2:]
        if surplus is not None:
            totals = np.vstack([(0, 0), np.cumsum(surplus, axis=0)]).T
            further, turned = (np.interp(times, self._times, each) for each in totals)
            travel = travel + values["size"] * further
            yaws = yaws + turned * (1 if values["gyro"] else values["size"] / values["track_scale"])
        strides = (np.diff(travel) + 1j * np.diff(slid)) * np.exp(0.5j * (yaws[1:] + yaws[:-1]))
        places = np.append(0, np.cumsum(strides))
        track = np.array([times, places.real, places.imag, yaws]).T
        starts, ends = (poses_at(track, x + values["scan_offset"]) for x in self.moves.times.T)
        mount = Pose(values["lidar_x"], values["lidar_y"], values["lidar_yaw"])
        return seen_from_lidar(starts, ends, mount)

    def _surplus(self, values: Values) -> Array:
        totals, ticks = self.replay.totals(values), self.replay.times
        times = self._times - values["delay"]
        travel = np.interp(times, ticks, totals[0])
        if values["gyro"]:
            yaws = np.interp(times - values["body_delay"], ticks, totals[4])
        else:
            yaws = np.interp(times, ticks, totals[1])
        return np.asarray(self._steps - np.diff([travel, yaws]).T)

    def _whitened(self, errors: Array) -> Array:
        return np.asarray(np.einsum("nij,nj->ni", self.moves.whiteners, errors))

    def _are_stalled(self) -> Array:
        """Spans amid a while in which the robot was told to go one way, and hardly did."""
        commands = self.log.commands
        newest = np.searchsorted(commands[:, 0], self._spans[:, 0], "right") - 1
        is_fresh = np.abs(self._spans[:, 0] - commands[newest, 0]) < _LONGEST_STEP / 2
        told = commands[newest, 1:] * is_fresh[:, None]
        least = np.maximum(*(minimum_filter1d(x, _STALL_STEPS, axis=0) for x in (told, -told)))
        most = maximum_filter1d(np.abs(self.speeds), _STALL_STEPS, axis=0)
        is_still = (most < _LEAST_SPEEDS) | (most < 0.1 * least)
        return np.asarray((least > 2 * _LEAST_SPEEDS).any(axis=1) & is_still.all(axis=1))

    def _are_hindered(self, moves: Moves) -> Array:
        """Those in which wheels turned and the robot hardly moved, or the reverse."""
        lidar, ends = self.robot.lidar, (self.log.odometry_at(x) for x in moves.times.T)
        counted = seen_from_lidar(next(ends), next(ends), Pose(lidar.x, lidar.y))
        reach = 1, 1, self.robot.footprint.outer_radius
        sizes = [np.linalg.norm(each * reach, axis=1) for each in (counted, moves.poses)]
        return np.asarray(np.minimum(*sizes) < _HINDERED * np.maximum(*sizes) - 0.005)


def _are_long(spans: Array) -> Array:
    return np.asarray(np.diff(spans)[:, 0] >= _LONGEST_STEP)


def _meet(spans: Array, times: Array, reach: Array | float) -> Array:
    """Which spans (n, 2), widened by `reach`, hold any of those sorted times."""
    first, last = np.searchsorted(times, (spans + reach).T)
    return np.asarray(last > first)
