"""Fitting a quadrotor: its velocity, from its attitude and its commands."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation, Slerp

from alight.errors import AlightError
from alight.geometry import GRAVITY, Array
from alight.quadrotor.logs import FlightLog
from alight.robots.quadrotor import Quadrotor
from alight_sim.fitting import (
    SIGMAS,
    Identified,
    Trace,
    Unknown,
    Values,
    fit_what_is_told,
    is_held_out,
    stretches_of,
)

_STEP, _AHEAD, _CHECKS = 0.01, 50, 5  # A window is 0.5 s long, and is compared so many times.
_STEPS_BETWEEN_WINDOWS, _FEWEST_WINDOWS, _MOST_WINDOWS = 10, 30, 3000
_LOWEST, _LONGEST_GAP, _LONGEST_SECONDS = 0.2, 0.25, 3600.0
_USUAL_ERROR, _WORST_ERROR = 0.02, 0.45
_CLIMB_GAIN = 7.0
_REMEDIES = {
    "thrust_per_mass": "log the motors' commands",
    "drag_per_mass": "fly faster, back and forth",
    "vertical_drag_per_mass": "climb and sink faster, and log the motors' commands",
    "motor_lag": "log the motors' commands, and change height abruptly",
    "delay": "change height abruptly, and often",
}


class Flights:
    """Logs on one timeline of even steps, and the windows of it in which a drone flew freely."""

    def __init__(self, logs: Sequence[FlightLog], sensor_delay: float) -> None:
        self.has_motors = any(len(log.motors) for log in logs)
        self.has_setpoints = not self.has_motors and any(len(log.setpoints) for log in logs)
        self.is_pwm = any(log.is_pwm for log in logs)
        parts = [self._resampled(log, sensor_delay * log.is_odometry) for log in logs]
        table = np.vstack(parts) if parts else np.zeros((1, 17))
        self.velocities, self._commands = table[:, :3], table[:, 3:7]
        self._axes, is_free = table[:, 7:16].reshape(-1, 3, 3), table[:, 16] > 0
        lead = round(0.6 / _STEP)  # For the commands that are still on their way.
        starts = np.arange(lead, len(table) - _AHEAD - 1, _STEPS_BETWEEN_WINDOWS)
        breaks = np.cumsum(~is_free)
        starts = starts[breaks[starts + _AHEAD] == breaks[starts - lead]]
        self.starts = starts[:: len(starts) // _MOST_WINDOWS + 1]
        if len(self.starts) < _FEWEST_WINDOWS:
            raise AlightError(
                f"{logs[0].name if logs else 'the log'} holds too little free flight above "
                f"{_LOWEST} m. Fly for ten seconds or more, and log metres, z up, at 10 Hz or more"
            )
        self.stretches = stretches_of(self.starts * _STEP)
        self._steps = self.starts + np.arange(_AHEAD + 1)[:, None]

    def _resampled(self, log: FlightLog, trailing: float) -> Array:
        """A velocity that trails the attitude would pass for less drag."""
        times = np.arange(log.times[0], min(log.times[-1], log.times[0] + _LONGEST_SECONDS), _STEP)
        axes = Slerp(log.times, Rotation.from_quat(log.orientations))(times).as_matrix()
        velocities = np.column_stack(
            [np.interp(times + trailing, log.times, x) for x in log.velocities.T]
        )
        following = np.searchsorted(log.times, times, "right")
        is_free = log.times[following] - log.times[following - 1] < _LONGEST_GAP
        is_free &= (np.interp(times, log.times, log.heights) > _LOWEST) & (axes[:, 2, 2] > 0.3)
        commands = np.zeros((len(times), 4))
        logged = log.motors if self.has_motors else log.setpoints
        if len(logged):
            newest = np.searchsorted(logged[:, 0], times + _STEP / 2) - 1
            commands = logged[newest, 1:]
            is_free &= (newest >= 0) & (times - logged[newest, 0] < _LONGEST_GAP)
        elif self.has_motors or self.has_setpoints:
            is_free[:] = False
        is_free[-1] = False
        return np.column_stack([velocities, commands, axes.reshape(-1, 9), is_free])

    def measured(self) -> Array:
        """(checks, windows, 3) velocities."""
        return np.asarray(self.velocities[self._steps[_AHEAD // _CHECKS :: _AHEAD // _CHECKS]])

    def predict(self, values: Values) -> Array:
        """The same, from each window's first velocity, and the attitudes and commands in it."""
        up = self._axes @ (values["lean_x"], values["lean_y"], 1.0)
        up = (up[self._steps[:-1]] + up[self._steps[1:]]) / 2
        lifts = self._lifts(values)[self._steps[:-1]]
        if not self.has_motors:
            lifts = lifts / up[:, :, 2]
        rotor_speeds = np.sqrt(np.maximum(lifts, 0) / GRAVITY)[:, :, None]
        pushes = _STEP * (up * lifts[:, :, None] - (0, 0, GRAVITY))
        vertical = values["vertical_drag_per_mass"] * self.has_motors
        kept = 1 - _STEP * rotor_speeds * (*[values["drag_per_mass"]] * 2, vertical)
        velocity, velocities = self.velocities[self.starts], []
        for push, share in zip(pushes, kept, strict=True):
            velocities.append(velocity := velocity * share + push)
        return np.array(velocities[_AHEAD // _CHECKS - 1 :: _AHEAD // _CHECKS])

    def _lifts(self, values: Values) -> Array:
        """Thrust over mass in each step; without the motors' commands, only its upward part."""
        if self.has_motors:
            shares = (np.clip(self._commands, 0, 1) ** values["curve"]).mean(axis=1)
            wanted = values["thrust_per_mass"] * _delayed(shares, values["delay"])
            return _lagging(wanted, values["motor_lag"])
        return np.asarray(GRAVITY + np.diff(self.velocities[:, 2], append=0) / _STEP)

    def climb_errors(self, values: Values) -> Array:
        """(checks, windows): of a velocity controller that is fed the setpoints, with a gain and a
        trim that are fitted too. Climbing needs no tilt, so only delay and motors hold it up."""
        wanted, climbs = _delayed(self._commands[:, 2], values["delay"]), self.velocities[:, 2]
        pushes = _lagging(np.clip(values["gain"] * (wanted - climbs), -7, 7), values["motor_lag"])
        gained = np.cumsum(_STEP * pushes[self._steps[:-1]], axis=0)
        every = _AHEAD // _CHECKS
        errors = climbs[self.starts] + gained[every - 1 :: every] - self.measured()[:, :, 2]
        ages = np.arange(1.0, _CHECKS + 1)[:, None]
        return np.asarray(errors - ages * (ages * errors).sum(axis=0) / (ages**2).sum())


def _delayed(series: Array, seconds: float) -> Array:
    steps = np.arange(len(series))
    return np.asarray(np.interp(steps - seconds / _STEP, steps, series))


def _lagging(series: Array, seconds: float) -> Array:
    """The mean over each step of a first-order lag."""
    kept = math.exp(-_STEP / max(seconds, 1e-4))
    before = lfilter([0, 1 - kept], [1, -kept], series)
    return np.asarray(series + (before - series) * (1 - kept) * max(seconds, 1e-4) / _STEP)


def identify_flight(
    logs: Sequence[FlightLog], robot: Quadrotor, test: Sequence[FlightLog] | None = None
) -> Identified:
    """Without logs to `test` on, a quarter of these is held out."""
    learned = Flights(logs, robot.sensors.delay)
    tested = learned if test is None else Flights(test, robot.sensors.delay)
    if (tested.has_motors, tested.is_pwm) != (learned.has_motors, learned.is_pwm):
        raise AlightError("the log to test on has other kinds of command. Give two alike")
    kept = ~is_held_out(learned.stretches) | (test is not None)
    unknowns, measured = _unknowns(robot, learned), learned.measured()
    stock = {name: each.stock for name, each in unknowns.items()}
    fitted = unknowns if learned.has_motors else ("drag_per_mass", "lean_x", "lean_y")
    # Errors add up along a window, so each check is weighed by what it adds.
    found = fit_what_is_told(
        lambda x: np.ravel(_added(learned.predict(stock | x) - measured)[:, kept]),
        {name: unknowns[name] for name in fitted},
        np.tile(learned.stretches[kept].repeat(3), _CHECKS),
        {"motor_lag": 0.05, "delay": 0.01, "drag_per_mass": 0.3},
    )
    values, errors = stock | found.values, dict(found.errors)
    if learned.has_setpoints:
        found = _fit_climbs(learned, kept, unknowns)
        values, errors = values | found.values, errors | found.errors

    held_out = is_held_out(tested.stretches) | (test is not None)
    truth, before, after = (
        each[-1, held_out]
        for each in (tested.measured(), tested.predict(stock), tested.predict(values))
    )
    misses = [float(np.sqrt(np.square(x - truth).sum(axis=1).mean())) for x in (before, after)]
    # By the median, since a sound log may hold collisions.
    if (usual := np.median(np.linalg.norm(after - truth, axis=1))) > _WORST_ERROR:
        raise AlightError(
            f"even the best fit to {logs[0].name} mispredicts its velocity by {usual:.2g} m/s. "
            "Check that it is in metres, in a right-handed frame with z up, that its "
            "quaternions turn the body into that frame, and that the air was still"
        )
    times = (tested.starts[held_out] + _AHEAD) * _STEP
    return Identified(
        {name: values[name] for name in _REMEDIES},
        {name: errors[name] for name in _REMEDIES if name in errors},
        {name: remedy for name, remedy in _REMEDIES.items() if name not in errors},
        _changes(robot, values, errors, learned.has_motors),
        misses[0],
        misses[1],
        "m/s by which the velocity 0.5 s ahead is mispredicted, from attitude and commands",
        [
            Trace(f"velocity along {name} (m/s)", times, truth[:, i], before[:, i], after[:, i])
            for i, name in enumerate("xyz")
        ],
    )


def _added(errors: Array) -> Array:
    return np.asarray(np.diff(errors, axis=0, prepend=0) / _USUAL_ERROR)


def _fit_climbs(learned: Flights, kept: Array, unknowns: dict[str, Unknown]) -> Any:
    def residuals(values: Values) -> Array:
        # Behind a controller, the motors' lag cannot be told from a delay or a lack of thrust.
        errors = learned.climb_errors(values | {"motor_lag": unknowns["motor_lag"].stock})
        return np.ravel(_added(errors)[:, kept])

    own = {"delay": unknowns["delay"], "gain": Unknown(_CLIMB_GAIN, 0.5, 30, 2.0)}
    stock = {name: each.stock for name, each in own.items()}
    starts = (stock | {"delay": delay} for delay in np.arange(0.01, 0.5, 0.02).tolist())
    start = min(starts, key=lambda each: np.abs(residuals(each)).sum())
    return fit_what_is_told(residuals, own, np.tile(learned.stretches[kept], _CHECKS), start)


def _unknowns(robot: Quadrotor, flights: Flights) -> dict[str, Unknown]:
    air, lift = robot.air, robot.thrust_to_weight * GRAVITY
    return {
        "thrust_per_mass": Unknown(lift, 0.5 * GRAVITY, 20 * GRAVITY, 0.15 * lift),
        "drag_per_mass": Unknown(air.drag_per_mass, 0, 5, 0.1),
        "vertical_drag_per_mass": Unknown(air.vertical_drag_per_mass, 0, 5, 0.1),
        "motor_lag": Unknown(robot.motors.lag, 0.002, 0.5, 0.03),
        "delay": Unknown(0.0 if flights.has_motors else robot.radio.delay, 0, 0.5, 0.03),
        # Motion capture's idea of up is seldom the rotors' own.
        "lean_x": Unknown(0.0, -0.2, 0.2, 0.02),
        "lean_y": Unknown(0.0, -0.2, 0.2, 0.02),
        "curve": Unknown(1.0, *((0.8, 2.5) if flights.is_pwm else (0.999, 1.001)), 0.3),
    }


def _changes(robot: Quadrotor, values: Values, errors: Values, has_motors: bool) -> dict[str, Any]:
    # The simulators' motors have no dead time, and a lag is the nearest thing.
    lag = min(values["motor_lag"] + values["delay"] * has_motors, 0.5)
    changes: dict[str, Any] = {
        "motors": {"thrust": values["thrust_per_mass"] * robot.mass / 4, "lag": lag},
        "air": {name: values[name] for name in ("drag_per_mass", "vertical_drag_per_mass")},
        "randomise": {},
    }
    if not has_motors and "delay" in errors:
        changes["radio"] = {"delay": values["delay"]}
        doubt = max(SIGMAS * errors["delay"], 0.015) / max(values["delay"], 0.02)
        factor = 1 + min(max(doubt, 0.2), 3.0)
        changes["randomise"]["radio_delay"] = [1 / factor, factor]
    # A log is of one drone and one battery, so each range keeps a least width.
    for key, name, least in (
        ("thrust_to_weight", "thrust_per_mass", 0.05),
        ("motor_lag", "motor_lag", 0.2),
        ("drag", "drag_per_mass", 0.2),
    ):
        if name in errors:
            factor = 1 + min(max(SIGMAS * errors[name] / max(values[name], 1e-3), least), 3.0)
            changes["randomise"][key] = [1 / factor, factor]
    return changes
