"""Identifying a quadrotor from finished logs, and testing the fit on flight that it never saw."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from alight.errors import AlightError
from alight.geometry import GRAVITY, Array
from alight.quadrotor.logs import FlightLog
from alight.robots.quadrotor import Quadrotor
from alight_sim.fitting import Identified, Trace, Values, is_held_out, stated
from alight_sim.quadrotor.identification import air, motors
from alight_sim.quadrotor.identification.changes import changes_of, findings_of
from alight_sim.quadrotor.identification.estimates import mean_of
from alight_sim.quadrotor.identification.flights import LOWEST, PIECE_SECONDS, Flight
from alight_sim.quadrotor.identification.measuring import FEWEST_CHECKS, Measured

_AHEAD_SECONDS, _WORST_ERROR = 0.5, 0.45
_MOST_DRONES, _MOST_SECONDS = 16, 640.0
_REMEDIES = {
    "thrust_per_mass": "log the motors' commands",
    "drag_per_mass": "fly faster, back and forth",
    "vertical_drag_per_mass": "climb and sink faster, and log the motors' commands",
    "motor_lag": "log the commands, and change height abruptly",
    "delay": "log velocity commands, and change speed abruptly",
}
"""Of the values that are written whenever they are told."""
_FURTHER = {
    "controller_lag": "log velocity commands, and change speed abruptly",
    "tilt": "log velocity commands, and turn back at full speed",
    **dict.fromkeys(("wind_x", "wind_y"), "fly faster and longer, and turn the drone round"),
}
"""Of those that are written only if the file is wrong about them."""
Flown = list[tuple[FlightLog, Flight]]


def identify_flight(
    logs: Sequence[FlightLog], robot: Quadrotor, test: Sequence[FlightLog] | None = None
) -> Identified:
    """Without logs to `test` on, a quarter of these is held out."""
    learned = _flown(logs)
    tested, first = learned if test is None else _flown(test), learned[0][0]
    if _kind_of(tested[0][0])[:2] != _kind_of(first)[:2]:
        raise AlightError("the log to test on has other kinds of command. Give two alike")
    flights, unseen = ([flight for _, flight in each] for each in (learned, tested))
    if test is None:
        unseen = [_only(each, True) for each in flights]
        flights = [_only(each, False) for each in flights]
    measured = Measured(robot, [log for log, _ in learned], flights)
    unknowns = air.air_unknowns(robot, first.is_odometry) | motors.motor_unknowns(robot, False)
    stock, models = {name: each.stock for name, each in unknowns.items()}, measured.models
    if test is not None:
        means = {x: float(np.mean([each.get(x, stock[x]) for each in models])) for x in stock}
        models = [means] * len(unseen)
    return _identified(robot, measured, _compared(first, unseen, stock, models))


def _kind_of(log: FlightLog) -> tuple[bool, bool, bool]:
    return bool(len(log.motors)), log.is_pwm, bool(len(log.setpoints)) and not len(log.motors)


def _flown(logs: Sequence[FlightLog]) -> Flown:
    """Those with the most telling kind of command, and with enough free flight."""
    best, flown = max(map(_kind_of, logs), default=None), Flown()
    for log in (each for each in logs if _kind_of(each) == best and len(flown) < _MOST_DRONES):
        commands, step = (log.motors, 0.01) if len(log.motors) else (log.setpoints, 0.02)
        flight = Flight.of(log, commands, step, _MOST_SECONDS / min(len(logs), _MOST_DRONES))
        if len(flight.pieces) >= 2 * FEWEST_CHECKS:
            flown.append((log, flight))
    if not flown:
        raise AlightError(
            f"{logs[0].name if logs else 'the log'} holds too little free flight above "
            f"{LOWEST} m. Fly for ten seconds or more, and log metres, z up, at 10 Hz or more"
        )
    return flown


def _only(flight: Flight, held_out: bool) -> Flight:
    pieces = np.unique(flight.pieces)
    pieces = pieces[is_held_out(np.arange(len(pieces))) == held_out]
    numbers = np.arange(len(flight.times)) // flight.steps_in(PIECE_SECONDS)
    return replace(flight, is_used=np.isin(numbers, pieces))


def _predicted(flight: Flight, starts: Array, values: Values, has_motors: bool) -> Array:
    """Velocities (starts, 3) ahead, from those at `starts` and the attitudes and commands since."""
    lifts = motors.lifts_by_motors(flight, values) if has_motors else air.lifts_of(flight)
    level = air.level_pushes(flight, lifts, values)
    axes = level.real, level.imag, lifts * flight.ups[:, 2] - GRAVITY
    late = values["trailing"] - flight.step / 2
    pushes = np.column_stack([flight.delayed(each, late) for each in axes])
    drags = *[values["drag_per_mass"]] * 2, values["vertical_drag_per_mass"] * has_motors
    kept = 1 - flight.step * np.sqrt(lifts / GRAVITY)[:, None] * drags
    ahead = flight.velocities[starts]
    for steps in starts + np.arange(flight.steps_in(_AHEAD_SECONDS))[:, None]:
        ahead = ahead * kept[steps] + flight.step * pushes[steps]
    return np.asarray(ahead)


def _compared(
    first: FlightLog, flights: Sequence[Flight], stock: Values, models: Sequence[Values]
) -> list[Array]:
    """Times, and velocities (n, 3): as logged, and as predicted before and after the fit."""
    rows, begun = [], 0.0
    for flight, model in zip(flights, models, strict=True):
        ahead, starts = flight.steps_in(_AHEAD_SECONDS), flight.checks[0]
        starts = starts[np.isin(starts + ahead, flight.checks[1])]
        both = (_predicted(flight, starts, x, _kind_of(first)[0]) for x in (stock, stock | model))
        rows.append(
            (begun + (starts + ahead) * flight.step, flight.velocities[starts + ahead], *both)
        )
        begun += len(flight.is_free) * flight.step
    compared = [np.concatenate(each) for each in zip(*rows, strict=True)]
    if not len(compared[0]):
        raise AlightError(f"{first.name} holds too little free flight to test on. Fly for longer")
    # By the median, since a sound log may hold collisions.
    if (usual := np.median(np.linalg.norm(compared[3] - compared[1], axis=1))) > _WORST_ERROR:
        raise AlightError(
            f"even the best fit to {first.name} mispredicts its velocity by {usual:.2g} m/s. "
            "Check that it is in metres, in a right-handed frame with z up, and that its "
            "quaternions turn the body into that frame"
        )
    return compared


def _identified(robot: Quadrotor, measured: Measured, compared: Sequence[Array]) -> Identified:
    estimates, remedies = measured.estimates, _REMEDIES | _FURTHER
    told = {name: mean_of(estimates[name]) for name in remedies if name in estimates}
    names = (_REMEDIES.keys() & told) | findings_of(robot, estimates, ()).keys()
    stock = (
        *(robot.thrust_to_weight * GRAVITY, robot.air.drag_per_mass),
        *(robot.air.vertical_drag_per_mass, robot.motors.lag, robot.radio.delay),
        *(robot.controller.lag, robot.limits.tilt, *robot.air.wind),
    )
    times, truth, before, after = compared
    misses = [math.sqrt(np.square(x - truth).sum(axis=1).mean()) for x in (before, after)]
    return Identified(
        dict(zip(remedies, stock, strict=True)) | {name: x.value for name, x in told.items()},
        {name: stated(each.error) for name, each in told.items()},
        {name: remedy for name, remedy in remedies.items() if name not in told},
        changes_of(robot, estimates, names),
        misses[0],
        misses[1],
        "m/s by which the velocity 0.5 s ahead is mispredicted, from attitude and commands",
        [
            Trace(f"velocity along {name} (m/s)", times, truth[:, i], before[:, i], after[:, i])
            for i, name in enumerate("xyz")
        ],
        tuple(measured.warnings),
    )
