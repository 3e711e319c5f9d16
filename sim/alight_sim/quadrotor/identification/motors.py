"""Thrust and the motors' lag: how a drone's vertical velocity follows its commands."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from alight.geometry import GRAVITY, Array
from alight.quadrotor.logs import FlightLog
from alight.robots.quadrotor import Quadrotor
from alight_sim.fitting import Unknown, Values, fit_what_is_told
from alight_sim.quadrotor.identification.estimates import (
    Estimate,
    Part,
    Told,
    fit_part,
    trimmed,
    widened,
)
from alight_sim.quadrotor.identification.flights import Flight, level
from alight_sim.quadrotor.identification.steering import arrived, control_of

_USUAL_MISS, _WOBBLY_MISS = 0.02, 0.024  # In m/s.
_SLOW_WEIGHT = 0.3
_WASH_RADIUS, _WASH_SECONDS = 0.25, 0.4
_DOUBTS = {
    "thrust_per_mass": (0.02, 0.0),
    "vertical_drag_per_mass": (0.1, 0.0),
    "motor_lag": (0.1, 0.005),
    "strength": (0.04, 0.0),
    "most_lift": (0.05, 0.0),
}
"""What is wrong with the model itself: as a share of each value, and in its unit."""


def motor_unknowns(robot: Quadrotor, is_pwm: bool) -> dict[str, Unknown]:
    lift = robot.thrust_to_weight * GRAVITY
    return {
        "thrust_per_mass": Unknown(lift, 0.5 * GRAVITY, 20 * GRAVITY, 0.15 * lift),
        "vertical_drag_per_mass": Unknown(robot.air.vertical_drag_per_mass, 0, 5, 0.1),
        "motor_lag": Unknown(robot.motors.lag, 0.002, 0.5, 0.03),
        "curve": Unknown(1.0, *((0.8, 2.5) if is_pwm else (0.999, 1.001)), 0.3),
    }


def lifts_by_motors(flight: Flight, values: Values) -> Array:
    """Thrust over mass in each step of a flight whose commands are the motors'."""
    shares = (np.clip(flight.commands, 0, 1) ** values["curve"]).mean(axis=1)
    # The simulators' motors have no dead time, so the lag stands for that too.
    return flight.lagging(values["thrust_per_mass"] * shares, values["motor_lag"])


def fit_motors(flight: Flight, unknowns: dict[str, Unknown], trailing: float) -> Part:
    (firsts, lasts), climbs = flight.checks, flight.velocities[:, 2]

    def misses(values: Values) -> Array:
        lifts = lifts_by_motors(flight, values)
        drags = values["vertical_drag_per_mass"] * np.sqrt(lifts / GRAVITY) * climbs
        gained = flight.gained(lifts * flight.ups[:, 2] - GRAVITY - drags, trailing)
        missed = gained - climbs[lasts] + climbs[firsts]
        # Thrust fades with the battery, so a slow miss says less of lag and drag than a quick one.
        quick = flight.without_trends(missed) + missed.mean()
        return np.asarray(quick + _SLOW_WEIGHT * (missed - quick))

    hovering = float(np.median(flight.commands[firsts].mean(axis=1)))
    start = {"thrust_per_mass": GRAVITY / max(hovering, 0.05)}
    part = fit_part(misses, unknowns, flight, [start], _USUAL_MISS, solve=fit_what_is_told)
    return part.doubted(_DOUBTS, _USUAL_MISS)


def fit_climbs(flight: Flight, robot: Quadrotor, delay: float, trailing: float) -> Told:
    """Behind a velocity controller. Its `strength` is the thrust that a drone gives over that which
    its controller asks for, and `rated_lift` the greatest thrust over weight that the controller
    would give it at a strength of 1."""
    (firsts, lasts), climbs = flight.checks, flight.velocities[:, 2]
    lifts, trims = control_of(flight, robot, arrived(flight, delay))
    asked = lifts - GRAVITY + flight.steady(trims[:, 2])
    drags = robot.air.vertical_drag_per_mass * climbs
    given = np.gradient(climbs, flight.step) + drags
    gained = climbs[lasts] - climbs[firsts] + flight.gained(drags)

    def demands(values: Values) -> Array:
        most = GRAVITY * np.maximum(values["most_lift"] * flight.ups[:, 2] - 1, 0.01)

        def kept(demands: Array) -> Array:
            return np.asarray(1 / np.maximum(demands / most.reshape(demands.shape), 1))

        wanted = trimmed(flight, values["strength"] * asked, kept, given)
        return np.asarray(wanted * kept(wanted))

    def misses(values: Values) -> Array:
        pushes = flight.lagging(demands(values), values["motor_lag"])
        return flight.without_trends(flight.gained(pushes, trailing) - gained)

    unknowns = {
        "strength": Unknown(1.0, 0.1, 3, 0.1),
        "motor_lag": Unknown(robot.motors.lag, 0.002, 0.5, 0.03),
        "most_lift": Unknown(robot.thrust_to_weight, 1.01, 20, 0.1),
    }
    # Begun above all that was asked for, a limit would never be found.
    most = 1 + float(np.quantile(gained / (lasts - firsts), 0.98)) / flight.step / GRAVITY
    part = fit_part(misses, unknowns, flight, [{"most_lift": most}], _USUAL_MISS, "most_lift")
    told = part.doubted(_DOUBTS, _USUAL_MISS).told
    lift, strength = told.pop("most_lift", None), told.get("strength")
    # A drone that wobbles gives up lift for its attitude, and so seems to have less.
    if lift and strength and part.miss < _WOBBLY_MISS:
        rated = Estimate(lift.value / strength.value, lift.error / strength.value)
        told["rated_lift"] = widened(rated, strength.error / strength.value)
    return told


def unwashed(flight: Flight, own: FlightLog, logs: Sequence[FlightLog]) -> Flight:
    """Without the steps in another drone's downwash, which would pass for a lack of thrust."""
    places = {
        id(log): np.column_stack([np.interp(flight.times, log.times, x) for x in log.positions.T])
        for log in logs
        if log.positions is not None
    }
    here, is_washed = places.pop(id(own), 0), np.zeros_like(flight.is_used)
    for there in places.values():
        is_washed |= (np.abs(level(there - here)) < _WASH_RADIUS) & ((there - here)[:, 2] > 0)
    is_washed = maximum_filter1d(is_washed, flight.steps_in(_WASH_SECONDS))
    return replace(flight, is_used=flight.is_used & ~is_washed)
