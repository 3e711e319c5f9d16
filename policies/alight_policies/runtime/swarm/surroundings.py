"""The bounds of a pilot's drones, from what it knows of them and of their airspace."""

from functools import partial

import numpy as np

from alight.geometry import Array
from alight.quadrotor import planes
from alight.quadrotor.airspace import WALLS, Airspace
from alight.quadrotor.bounds import Doubts, bounds_among
from alight.quadrotor.braking import Bounds
from alight.quadrotor.motion import Course
from alight.quadrotor.planes import FAR, Others, Planes
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor


def bounds_of(
    sensors: SwarmSensorMonitor,
    airspace: Airspace,
    ahead: tuple[Course, Others],
    cautions: Array,
    radius: float,
    top_speed: float,
    is_outside: Array,
) -> Bounds:
    """`cautions` are (n, 3), as Caution. A drone that `is_outside` the geofence is not kept off
    its sides. The first two bounds are the floor and the ceiling."""
    foresight = sensors.foresight
    to_things = partial(_to_things, sensors, airspace, ahead[0].positions, is_outside=is_outside)
    doubts = Doubts(foresight.delays, sensors.doubts, sensors.shadows.offsets)
    room = airspace.ceiling, to_things
    return bounds_among(foresight.motion, ahead, *room, doubts, cautions, radius, top_speed)


def _to_things(
    sensors: SwarmSensorMonitor,
    airspace: Airspace,
    starts: Array,
    stops: Array,
    reach: float,
    is_outside: Array,
) -> Planes:
    prisms = airspace.including(list(sensors.columns.values())).prisms
    is_heeded = np.ones((len(starts), len(prisms)), bool)
    is_heeded[is_outside, WALLS : airspace.fence_end] = False
    for prism, drone in enumerate(sensors.columns, start=len(airspace.prisms)):
        is_heeded[drone : drone + 1, prism] = False
    things = planes.to_prisms(prisms, is_heeded, starts, stops, reach)
    if not is_outside.any():
        return things
    normals, gaps = planes.ways_in(airspace, starts)
    gaps = np.where(is_outside[:, None], gaps + planes.along(normals, stops - starts), FAR)
    return Planes(np.hstack([things.normals, normals]), np.hstack([things.gaps, gaps]))
