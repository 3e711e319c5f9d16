"""Radio delay, lag and the greatest tilt: how a drone's attitude follows velocity commands."""

import math
from functools import lru_cache

import numpy as np
from scipy.signal import lfilter

from alight.geometry import Array
from alight.quadrotor import controller
from alight.quadrotor.vectors import components
from alight.robots.quadrotor import Quadrotor
from alight_sim.fitting import Unknown, Values
from alight_sim.quadrotor.identification.estimates import (
    Part,
    fit_part,
    trimmed,
)
from alight_sim.quadrotor.identification.flights import Flight, level

LONGEST_DELAY = 0.8
USUAL_MISS, _TILTING_SECONDS = 0.015, 0.115
_DOUBTS = {"delay": (0.0, 0.008), "gain": (0.03, 0.0), "tilt": (0.03, 0.002)}
_LEAST_CHANGE = 0.04  # Of the commands, in m/s.
_LEAST_EXPLAINED = 0.7  # A fit that leaves more than this share of the tilt says nothing.


def is_steered(flight: Flight) -> bool:
    """Of drones that only hover, the tilt is all noise."""
    changes = flight.without_trends(level(flight.commands)[flight.checks[0]])
    return bool(np.abs(changes).mean() > _LEAST_CHANGE)


def arrived(flight: Flight, delay: float) -> Array:
    """(n, 3) velocities in the map frame that the controller on board was to follow."""
    # It acts on a measured velocity for a tick, and so half a tick late.
    seconds = delay - 0.5 / controller.RATE
    wanted = flight.delayed(level(flight.commands), seconds) * flight.headings
    return np.column_stack(
        [wanted.real, wanted.imag, flight.delayed(flight.commands[:, 2], seconds)]
    )


def control_of(flight: Flight, robot: Quadrotor, wanted: Array) -> tuple[Array, Array]:
    """By the simulator's controller: the lift that it asks for without its trim, and that trim
    (n, 3) but for a constant."""
    asked = components(wanted), components(flight.velocities)
    thrust, added = controller.track_velocity(controller.model_of(robot), *asked, (0, 0, 0))
    return thrust[2], np.cumsum(added, axis=1).T * flight.step * controller.RATE


class _Steering:
    """A controller like the simulator's, which is fed the logged velocity. So drag, wind and
    contacts do not enter. Slopes are tangents of the tilt, as level vectors."""

    def __init__(self, flight: Flight, robot: Quadrotor) -> None:
        self._flight, self._robot = flight, robot
        self.slopes = level(flight.ups) / np.maximum(flight.ups[:, 2], 0.3)
        self._asked = flight.delayed(self.slopes, -_TILTING_SECONDS)
        self._terms = lru_cache(2)(self._terms_at)

    def _terms_at(self, delay: float) -> Array:
        flight = self._flight
        wanted = arrived(flight, delay)
        lifts, trims = control_of(flight, self._robot, wanted)
        trims = flight.steady(level(trims))
        return np.array([level(wanted - flight.velocities), level(wanted), trims]) / lifts

    def _demands(self, values: Values) -> Array:
        """The slopes that it asks for."""
        steepest = math.tan(values["tilt"])

        def kept(demands: Array) -> Array:
            return np.asarray(steepest / np.maximum(np.abs(demands), steepest))

        errors, wanted, trims = self._terms(values["delay"])
        demands = values["gain"] * errors + values["feedforward"] * wanted + values["trim"] * trims
        demands = trimmed(self._flight, demands, kept, self._asked)
        return np.asarray(demands * kept(demands))

    def misses(self, values: Values) -> Array:
        # The attitude follows with a lag of the third order: one of the first, and one of the
        # second by the bilinear transform. A simpler one would leave its rest to the delay.
        asked = self._flight.lagging(self._demands(values), values["settling"])
        first = 2 * values["tilting"] / self._flight.step
        second = (first / (2 * values["damping"])) ** 2
        lag = [1, 2, 1], [1 + first + second, 2 - 2 * second, 1 - first + second]
        lasts = self._flight.checks[1]
        return self._flight.without_trends(lfilter(*lag, asked)[lasts] - self.slopes[lasts])


def fit_steering(flight: Flight, robot: Quadrotor) -> Part | None:
    """Its `gain` is the level acceleration over the error in velocity. None if no such controller
    explains the attitude."""
    model, stock = _Steering(flight, robot), robot.limits.tilt
    unknowns = {
        "gain": Unknown(1 / robot.controller.lag, 0.2, 15, 0.7),
        "tilt": Unknown(stock, 0.02, 1.2, 0.05),
        "feedforward": Unknown(robot.air.drag_per_mass, -2, 5, 0.5),
        "trim": Unknown(1.0, 0, 3, 0.5),
        "settling": Unknown(0.065, 0.01, 0.4, 0.03),
        "tilting": Unknown(0.045, 0.01, 0.3, 0.03),
        "damping": Unknown(0.4, 0.1, 2, 0.2),
        "delay": Unknown(robot.radio.delay, 0, LONGEST_DELAY, 0.03),
    }
    slopes = model.slopes[flight.checks[1]]
    # Begun above all that was asked for, a limit would never be found.
    tilts = np.arctan(np.quantile(np.abs(slopes), (0.6, 0.97))).tolist()
    delays = np.arange(0.02, LONGEST_DELAY, 0.07).tolist()
    starts = [{"delay": delay, "tilt": tilt} for delay in delays for tilt in tilts]
    part = fit_part(model.misses, unknowns, flight, starts, USUAL_MISS, "tilt")
    spread = np.abs(flight.without_trends(slopes)).mean()
    if np.abs(model.misses(part.values)).mean() > _LEAST_EXPLAINED * spread:
        return None
    return part.doubted(_DOUBTS, USUAL_MISS)
