"""How near each drone is to a collision."""

import numpy as np

from alight.geometry import Array
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.planes import nearest_faces
from alight_policies.runtime.swarm.senses import SwarmSenses


def clearances_of(now: float, senses: SwarmSenses, room: Airspace, radius: float) -> Array:
    """(n,) metres from each hull to the nearest solid thing, which a geofence is not."""
    positions, neighbours = senses.own.positions, senses.neighbours
    to_prisms, heights = nearest_faces(room.prisms, positions).gaps.min(axis=1), positions[:, 2]
    # The news of another drone is old, and to cross its trail is no collision.
    drifts = senses.others_ages(now)[..., None] * neighbours.steady_velocities
    to_others = np.sqrt(np.square(neighbours.offsets(now, positions) + drifts).sum(2).min(axis=1))
    nearest = np.min([to_prisms, heights, room.ceiling - heights, to_others - radius], axis=0)
    return np.asarray(np.maximum(nearest - radius, 0))
