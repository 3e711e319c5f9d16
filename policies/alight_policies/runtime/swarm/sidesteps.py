"""A drone that has lost its estimate drifts in the wind, and will land straight down. Where it
stops is still known from its commands, so while it holds, it creeps clear of what is there."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor import avoidance
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.motion import Course
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor

_CREEP = 0.13  # In m/s: harmless, should the place be wrong.
_ROOM, _GAIN = 0.25, 6.0  # Metres from the hull, and 1/s: a thing outweighs a drone below.
_PLACE_ERROR, _FAR_GAIN = 0.3, 1.0  # So much nearer a thing may be, and it then urges gently.
_OVERRATED_SECONDS = 0.1  # The model is of the slowest drone, and a usual one stops sooner.


class Sidesteps:
    """Arrays have one row a drone, in the map frame."""

    def __init__(self, sensors: SwarmSensorMonitor) -> None:
        self._sensors, self._at = sensors, 0.0
        self._places = np.zeros((len(sensors.charges), 3))
        self._is_placed = np.zeros(len(sensors.charges), bool)

    def steer(
        self, now: float, sent: Array, course: Course, airspace: Airspace, radius: float
    ) -> None:
        """Once a step. Sets the velocities in `sent` (n, 3) of the drones that may creep."""
        sensors, may_creep, count = self._sensors, self._sensors.may_creep, len(sent)
        seconds, was_placed = now - self._at, self._is_placed & sensors.is_blind
        self._at, self._is_placed = now, was_placed | may_creep
        if not may_creep.any():
            return
        everyone, foresight = sensors.last_known(), sensors.foresight
        for drone, column in sensors.columns.items():
            everyone[drone, :2] = column[:2]
        stops = foresight.motion.stops(course) - _OVERRATED_SECONDS * sensors.own.velocities
        np.copyto(stops, everyone[:count], where=foresight.straying.is_astray[:, None])
        places = everyone[:count] = np.where(was_placed[:, None], self._places, stops)
        away, near = avoidance.spread_out(places, everyone, airspace), airspace.around(places)
        lacking = radius + _ROOM - near.distances
        urges = _GAIN * np.maximum(lacking, 0) + _FAR_GAIN * np.maximum(lacking + _PLACE_ERROR, 0)
        away[:, :2] += (urges * (near.away_x, near.away_y)).sum(axis=2).T
        away /= np.maximum(np.linalg.norm(away, axis=1, keepdims=True) / _CREEP, 1)
        sent[may_creep] = away[may_creep]
        self._places = places + seconds * away * may_creep[:, None]
