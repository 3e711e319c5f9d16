"""Drag and wind: how a drone's level velocity follows its attitude, whatever it is told."""

import math
from collections.abc import Sequence

import numpy as np

from alight.geometry import GRAVITY, Array
from alight.quadrotor.logs import FlightLog
from alight.robots.quadrotor import Quadrotor
from alight_sim.fitting import Unknown, Values
from alight_sim.quadrotor.identification.estimates import Estimate, Part, Told, fit_part, widened
from alight_sim.quadrotor.identification.flights import CHECK_SECONDS, Flight, level

_USUAL_MISS = 0.02  # In m/s.
_USUAL_LEAN = 0.015  # Radians between an estimate's idea of up and the rotors' own.
# A measured attitude is off by an angle that depends on the place. On a path that repeats, that
# passes for drag in every lap alike, and so no scatter shows it. Odometry leans on a gyroscope, and
# is taken to have half as much of it.
_WARP = 0.004
_LEAST_EXPLAINED = 0.8  # An accelerometer of which drag leaves more than this share is not used.
_LAGS = 0.1, 0.3, 0.7, 1.5
_TURNED = 0.9  # Headings whose mean is shorter than this tell such a lean from a wind.


def air_unknowns(robot: Quadrotor, is_odometry: bool) -> dict[str, Unknown]:
    wind = complex(*robot.air.wind) * robot.air.drag_per_mass
    return {
        "drag_per_mass": Unknown(robot.air.drag_per_mass, 0, 5, 0.1),
        "push_x": Unknown(wind.real, -20, 20, 0.5),
        "push_y": Unknown(wind.imag, -20, 20, 0.5),
        # In a turn, a velocity that trails the attitude would pass for less drag.
        "trailing": Unknown(robot.sensors.delay * is_odometry, -0.15, 0.15, 0.02),
        "lean_x": Unknown(0.0, -0.2, 0.2, 0.02),
        "lean_y": Unknown(0.0, -0.2, 0.2, 0.02),
    }


def lifts_of(flight: Flight) -> Array:
    """Thrust over mass in each step, by the vertical velocity."""
    climbing = flight.lagging(np.gradient(flight.velocities[:, 2], flight.step), flight.step)
    lifts = (GRAVITY + flight.delayed(climbing, -flight.step)) / np.maximum(flight.ups[:, 2], 0.3)
    return np.asarray(lifts.clip(0, 3 * GRAVITY))


def level_pushes(flight: Flight, lifts: Array, values: Values) -> Array:
    """In each step, the level acceleration that the drone would have at rest."""
    lean = complex(values.get("lean_x", 0), values.get("lean_y", 0))
    tilted = lifts * (level(flight.ups) + lean * flight.headings)
    blown = np.sqrt(lifts / GRAVITY) * complex(values["push_x"], values["push_y"])
    return np.asarray(tilted + blown)


def fit_air(flight: Flight, unknowns: dict[str, Unknown], log: FlightLog) -> Part:
    """It needs no model of the motors, so that none of that model's errors pass for drag."""
    (firsts, lasts), velocities, lifts = flight.checks, level(flight.velocities), lifts_of(flight)
    if abs(flight.headings[firsts].mean()) > _TURNED:
        unknowns = {name: each for name, each in unknowns.items() if not name.startswith("lean")}
    gained = velocities[lasts] - velocities[firsts]
    slowed = flight.gained(np.sqrt(lifts / GRAVITY) * velocities)
    if len(log.setpoints) and not len(log.motors):
        slowed = _as_commanded(flight, slowed)

    def misses(values: Values) -> Array:
        pushed = flight.gained(level_pushes(flight, lifts, values), values["trailing"])
        return np.asarray(pushed - values["drag_per_mass"] * slowed - gained)

    part = fit_part(misses, unknowns, flight, [{}], _USUAL_MISS)
    if drag := part.told.get("drag_per_mass"):
        speed, warp = float(velocities[firsts].std()), _WARP / (1 + log.is_odometry)
        part.told["drag_per_mass"] = widened(drag, 0.02, GRAVITY * warp / max(speed, 0.05))
    return part


def _as_commanded(flight: Flight, measured: Array) -> Array:
    """The part of a level vector for each check that the commands account for. The rest is the
    work of gusts, which would hide the drag: they push a drone the way that they move it."""
    wanted = level(flight.commands) * flight.headings
    causes = [flight.gained(flight.lagging(wanted, seconds)) for seconds in _LAGS]
    table = np.column_stack([*causes, np.ones(len(measured))])
    return np.asarray(table @ np.linalg.lstsq(table, measured, rcond=None)[0])


def is_explained(part: Part, velocity_noise: float) -> bool:
    gusts = CHECK_SECONDS * math.hypot(part.values["push_x"], part.values["push_y"])
    return part.miss < max(3 * _USUAL_MISS, 4 * velocity_noise) + gusts


def felt_drag(flight: Flight, unknowns: dict[str, Unknown]) -> Estimate | None:
    """By an accelerometer, which feels nothing else in the rotors' plane, and so needs no exact
    attitude. None if there is none, or if its readings are no drag."""
    if not flight.felt.any():
        return None
    along = (flight.velocities * flight.ups).sum(axis=1, keepdims=True)
    airspeeds = np.sqrt(lifts_of(flight) / GRAVITY) * level(flight.velocities - along * flight.ups)
    slowed, ahead = flight.gained(airspeeds), flight.gained(flight.headings)

    def misses(values: Values) -> Array:
        offset = GRAVITY * complex(values["lean_x"], values["lean_y"]) * ahead
        felt = flight.gained(flight.felt, values["trailing"])
        return np.asarray(offset - values["drag_per_mass"] * slowed - felt)

    own = {name: each for name, each in unknowns.items() if not name.startswith("push")}
    part = fit_part(misses, own, flight, [{}], _USUAL_MISS / 4)
    drag, felt = part.told.get("drag_per_mass"), flight.gained(flight.felt)
    is_drag = misses(part.values).std() < _LEAST_EXPLAINED * felt.std()
    return widened(drag, 0.04) if drag and is_drag else None


def wind_of(parts: Sequence[Part]) -> Told:
    """It pushes each drone as much as that one's drag. A drone that leans in its estimate seems
    to be pushed as well, but each in a way of its own."""
    drags = np.array([each.values["drag_per_mass"] for each in parts])
    pushes = np.array([complex(each.values["push_x"], each.values["push_y"]) for each in parts])
    weight = drags @ drags + 1e-9
    wind, leaning = drags @ pushes / weight, (GRAVITY * _USUAL_LEAN) ** 2
    left = np.square(np.abs(pushes - drags * wind)).sum()
    error = math.sqrt((left + leaning) / (2 * len(parts) - 1) / weight)
    if error > max(0.5, abs(wind) / 3):
        return {}
    return {
        "wind_x": Estimate(float(wind.real), error),
        "wind_y": Estimate(float(wind.imag), error),
    }
