"""Fitting a ground robot: the simulator's odometry to the log's, and its motion to the lidar's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.ground.logs import DriveLog, poses_at
from alight.plant import COMMAND_TIMEOUT, TICK
from alight.robots.ground import Robot
from alight.util.progress import progress_bar
from alight_sim import fitting
from alight_sim.fitting import Fit, Identified, Trace, Unknown, Values
from alight_sim.ground.fast.replay import Replay
from alight_sim.ground.lidar_identification import (
    Moves,
    lidar_moves,
    noise_and_dropout,
    seen_from_lidar,
    touches,
)

_STEP_SECONDS, _LONGEST_DELAY = 0.095, 0.5
_FEWEST_MOVES = 16
_KEYS = {
    "delay": ("dynamics", "delay"),
    "lag": ("dynamics", "lag"),
    "skid": ("dynamics", "skid"),
    "track_scale": ("dynamics", "track_scale"),
    "acceleration": ("limits", "acceleration"),
    "turn_acceleration": ("limits", "turn_acceleration"),
    "lidar_yaw": ("lidar", "yaw"),
    "lidar_noise": ("lidar", "noise"),
    "lidar_dropout": ("lidar", "dropout"),
}
"""Where each value goes in a robot file."""
_REMEDIES = {
    "delay": f"it is {_LONGEST_DELAY} s or more, which is the most that a robot file holds",
    "lag": "change speed abruptly, and often",
    "acceleration": "no command asked for more than it gives: start and stop abruptly",
    "turn_acceleration": "no command asked for more than it gives: begin and end turns abruptly",
    "left_scale": "drive ahead, and turn both ways",
    "right_scale": "drive ahead, and turn both ways",
    "track_scale": "turn more",
    "lidar_yaw": "drive further ahead",
    "skid": "turn at speed",
    "lidar_noise": "the lidar saw too little of smooth surfaces",
    "lidar_dropout": "the lidar saw too little of smooth surfaces",
}
_SHOWN_AS = {"left_scale": "wheel_radius_left", "right_scale": "wheel_radius_right"}
_SHOWN_AS |= {"track_scale": "track"}


class Comparison:
    """A log, and how far a simulated robot's answers to its commands lie from it."""

    def __init__(self, log: DriveLog, robot: Robot) -> None:
        self.log, self._robot = log, robot
        self.moves, self.rough_yaw = lidar_moves(log, robot)
        is_free = ~touches(log, robot, self.rough_yaw, self.moves.times)
        self.moves = Moves(*(each[is_free] for each in self.moves))
        if len(self.moves.times) < _FEWEST_MOVES:
            raise AlightError(
                f"the scans of {log.name} show too little motion. Drive for a minute or two among "
                "walls or furniture, and check lidar.upside_down in the robot file"
            )
        rows, times = [0], log.odometry[:, 0]
        for row, time in enumerate(times):
            rows += [row] * bool(time - times[rows[-1]] >= _STEP_SECONDS)
        spans = np.column_stack([times[rows[:-1]], times[rows[1:]]])
        limits = robot.limits
        speeds = _speeds(log.odometry, spans)
        is_sound = (np.abs(speeds) < (3 * limits.speed, 3 * limits.turn_rate)).all(axis=1)
        is_sound &= (np.diff(spans)[:, 0] < 1.0) & ~touches(log, robot, self.rough_yaw, spans)
        self.spans, self.speeds = spans[is_sound], speeds[is_sound]
        self.usual = 0.02 * np.sqrt(np.mean(self.speeds**2, axis=0)) + 0.002
        """The size of a residual of odometry's speed and turn rate."""
        self._replays = {x: Replay(log, robot, x) for x in (COMMAND_TIMEOUT, math.inf)}
        numbers = fitting.stretches_of(np.append(self.spans[:, 0], self.moves.times[:, 0]))
        self.span_stretches, self.move_stretches = np.split(numbers, [len(self.spans)])

    def predict(self, values: Values) -> tuple[Array, Array]:
        """Odometry's speeds (n, 2) over each span, and the lidar's moves (m, 3)."""
        robot = _with(self._robot, values)
        true, odometry = self._replays[values["hold"]].tracks(robot)
        starts, ends = (poses_at(true, x + values["scan_offset"]) for x in self.moves.times.T)
        mount = Pose(robot.lidar.x, robot.lidar.y, robot.lidar.yaw)
        return _speeds(odometry, self.spans), seen_from_lidar(starts, ends, mount)

    def residuals(self, values: Values) -> Array:
        speeds, moves = self.predict(values)
        whitened = self.moves.whiteners @ (moves - self.moves.poses)[:, :, None]
        return np.append((speeds - self.speeds) / self.usual, whitened)

    @property
    def stretches(self) -> Array:
        """Of each residual."""
        return np.append(self.span_stretches.repeat(2), self.move_stretches.repeat(3))

    def error(self, values: Values, chosen: Array) -> float:
        """Metres, of a point a metre from the lidar in any direction, after a move. It is the
        median, since no model of an empty floor foresees a bump."""
        errors = (self.predict(values)[1] - self.moves.poses)[chosen]
        return float(np.median(np.linalg.norm(errors, axis=1)))


def identify_ground(log: DriveLog, robot: Robot, test: DriveLog | None = None) -> Identified:
    """Without a log to `test` on, a quarter of this one is held out."""
    learned, unknowns = Comparison(log, robot), _unknowns(robot)
    tested = learned if test is None else Comparison(test, robot)
    kept = ~fitting.is_held_out(learned.stretches) | (test is not None)
    stock = {name: each.stock for name, each in unknowns.items()}
    stock |= {"delay": robot.dynamics.delay, "hold": COMMAND_TIMEOUT, "gyro": float(robot.gyro)}
    found = _Search(learned, unknowns, kept).best(stock | {"lidar_yaw": learned.rough_yaw})
    values, errors = stock | found.values, dict(found.errors)
    noise, dropout = noise_and_dropout(log.scans, robot.lidar)
    for name, (value, error) in ("lidar_noise", noise), ("lidar_dropout", dropout):
        stock[name] = getattr(robot.lidar, _KEYS[name][1])
        values[name] = float(min(value, 0.2)) if math.isfinite(value) else stock[name]
        errors |= {name: float(error)} if math.isfinite(value) else {}

    held_out = fitting.is_held_out(tested.move_stretches) | (test is not None)
    if not held_out.any():
        raise AlightError(f"{log.name} is too short to hold any of it out. Drive for longer")
    radius = robot.drive.wheel_radius
    units = {"left_scale": radius, "right_scale": radius, "track_scale": robot.drive.track}
    shown = [name for name in _REMEDIES if name in values]
    return Identified(
        {_SHOWN_AS.get(x, x): values[x] * units.get(x, 1) for x in shown},
        {_SHOWN_AS.get(x, x): errors[x] * units.get(x, 1) for x in shown if x in errors},
        {_SHOWN_AS.get(x, x): _REMEDIES[x] for x in shown if x not in errors},
        _changes(robot, values, errors),
        tested.error(stock, held_out),
        tested.error(values, held_out),
        "median metres by which commands alone misplace a point 1 m from the lidar after a move",
        _traces(tested.moves, held_out, tested.predict(stock)[1], tested.predict(values)[1]),
    )


@dataclass(frozen=True)
class _Search:
    """The delay is a whole number of ticks, and two things are switches; least squares finds the
    rest for each."""

    learned: Comparison
    unknowns: dict[str, Unknown]
    kept: Array

    def best(self, values: Values) -> Fit:
        delays = np.arange(0, _LONGEST_DELAY + TICK / 2, TICK).round(2).tolist()
        with progress_bar("fitting", 4) as bar:
            # A base may drive on until its next command, and a rough delay is enough to see that.
            tried = [{"hold": x, "delay": y} for x in (COMMAND_TIMEOUT, math.inf) for y in delays]
            values = values | min(tried, key=lambda each: self._cost(values | each))
            found = self._fit(values)
            bar.update()
            other = self._fit(found.values | {"gyro": 1 - values["gyro"]})
            found = other if other.cost < 0.8 * found.cost else found
            bar.update()
            for step in (-1, 1):
                while 0 <= (index := delays.index(found.values["delay"]) + step) < len(delays):
                    # Delay and lag stand in for each other.
                    lag = found.values["lag"] - step * TICK
                    other = self._fit(found.values | {"delay": delays[index], "lag": lag})
                    if other.cost >= found.cost:
                        break
                    found = other
                bar.update()
        last = self._fit(found.values, fitting.fit_what_is_told)
        told = {"delay": TICK / 2} if last.values["delay"] < _LONGEST_DELAY else {}
        return last._replace(errors=last.errors | told)

    def _residuals(self, fixed: Values, values: Values) -> Array:
        return np.asarray(self.learned.residuals(fixed | values)[self.kept])

    def _cost(self, values: Values) -> float:
        return float(np.abs(self._residuals(values, {})).sum())

    def _fit(self, values: Values, solve: Callable[..., Fit] = fitting.fit) -> Fit:
        stretches = self.learned.stretches[self.kept]
        found = solve(partial(self._residuals, values), self.unknowns, stretches, values)
        return found._replace(values=values | found.values)


def _unknowns(robot: Robot) -> dict[str, Unknown]:
    limits, dynamics, yaw = robot.limits, robot.dynamics, robot.lidar.yaw
    left, right = (each * (1 - dynamics.slip) for each in dynamics.wheel_scale)
    unknowns = {
        "lag": Unknown(dynamics.lag, 0.002, 0.5, 0.03),
        "acceleration": Unknown(limits.acceleration, 0.05, 50, 0.15 * limits.acceleration),
        "turn_acceleration": Unknown(
            limits.turn_acceleration, 0.1, 100, 0.15 * limits.turn_acceleration
        ),
        "left_scale": Unknown(left, 0.5, 3, 0.03),
        "right_scale": Unknown(right, 0.5, 3, 0.03),
        "track_scale": Unknown(dynamics.track_scale, 0.5, 3, 0.05),
        "lidar_yaw": Unknown(yaw, yaw - 4, yaw + 4, 0.03),
        "scan_offset": Unknown(0.0, -0.3, 0.3, 0.05),  # Drivers stamp a sweep's start, or its end.
    }
    if robot.drive.kind == "skid_steer":
        unknowns["skid"] = Unknown(dynamics.skid, 0, 0.2, 0.02)
    return unknowns


def _sections(values: Values) -> dict[str, dict[str, Any]]:
    scales = [values["left_scale"], values["right_scale"]]
    sections: dict[str, dict[str, Any]] = {"dynamics": {"wheel_scale": scales, "slip": 0.0}}
    for name, (section, key) in _KEYS.items():
        if name in values:
            sections.setdefault(section, {})[key] = values[name]
    sections["lidar"]["yaw"] = math.remainder(values["lidar_yaw"], math.tau)
    return sections


def _with(robot: Robot, values: Values) -> Robot:
    parts = {x: getattr(robot, x).model_copy(update=y) for x, y in _sections(values).items()}
    return robot.model_copy(update=parts | {"gyro": bool(values["gyro"])})


def _changes(robot: Robot, values: Values, errors: Values) -> dict[str, Any]:
    def relative(name: str) -> float:
        return errors.get(name, math.nan) / max(values[name], 1e-3)

    doubts = {name: errors.get(name, math.nan) for name in ("delay", "lag", "skid", "lidar_yaw")}
    doubts |= {
        "acceleration": np.max([relative("acceleration"), relative("turn_acceleration")]),
        "wheel_size": np.max([relative("left_scale"), relative("right_scale")]),
        "track": relative("track_scale"),
        "lidar_noise": relative("lidar_noise"),
        "lidar_dropout": errors.get("lidar_dropout", math.nan),
    }
    # A log is of one floor and one charge of the battery, so half of each range is kept anyway.
    ranges = {
        name: min(max(fitting.SIGMAS * float(doubt), getattr(robot.randomise, name) / 2), 0.5)
        for name, doubt in doubts.items()
        if math.isfinite(doubt)
    }
    gyro = {"gyro": bool(values["gyro"])} if values["gyro"] != robot.gyro else {}
    return _sections(values) | gyro | {"randomise": ranges}


def _speeds(track: Array, spans: Array) -> Array:
    """The mean forward speed and turn rate (n, 2) over each span (n, 2) of time."""
    starts, ends = poses_at(track, spans[:, 0]), poses_at(track, spans[:, 1])
    (x, y, turned), heading = (ends - starts).T, (starts[:, 2] + ends[:, 2]) / 2
    return np.column_stack([x * np.cos(heading) + y * np.sin(heading), turned]) / np.diff(spans)


def _traces(moves: Moves, chosen: Array, before: Array, after: Array) -> list[Trace]:
    labels = "speed along the scan's x (m/s)", "along its y (m/s)", "turn rate (rad/s)"
    rates = [(each / np.diff(moves.times))[chosen] for each in (moves.poses, before, after)]
    times = moves.times[chosen].mean(axis=1)
    return [Trace(label, times, *(x[:, axis] for x in rates)) for axis, label in enumerate(labels)]
