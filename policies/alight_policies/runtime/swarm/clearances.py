"""How near each drone is to a collision."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import Airspace, level_gaps
from alight_policies.runtime.swarm.sensors import SwarmSensorMonitor


def clearances_of(now: float, sensors: SwarmSensorMonitor, room: Airspace, radius: float) -> Array:
    """(n,) metres from each hull to the nearest solid thing, which a geofence is not."""
    positions, neighbours = sensors.own.positions, sensors.neighbours
    aside, heights = np.maximum(level_gaps(room.prisms, positions)[2], 0), positions[:, 2]
    aloft = np.maximum(positions[:, 2:] - room.prisms[:, 8], room.prisms[:, 7] - positions[:, 2:])
    to_prisms = np.hypot(aside, np.maximum(aloft, 0)).min(axis=1)
    # The news of another drone is old, and to cross its trail is no collision.
    drifts = sensors.others_ages(now)[..., None] * neighbours.steady_velocities
    to_others = np.sqrt(np.square(neighbours.offsets(now, positions) + drifts).sum(2).min(axis=1))
    nearest = np.min([to_prisms, heights, room.ceiling - heights, to_others - radius], axis=0)
    return np.asarray(np.maximum(nearest - radius, 0))
