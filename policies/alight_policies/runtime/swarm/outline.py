"""The true radius of the drones, from where they touch what is known. All is in the map frame."""

import math
from statistics import median_low

import numpy as np

from alight.geometry import Array
from alight.quadrotor import planes
from alight.quadrotor.airspace import Airspace
from alight.quadrotor.vectors import lengths
from alight_policies.runtime.swarm.contacts import Contact

_MOST_GROWTH, _NOTABLE = 0.25, 0.01  # Metres beyond the robot file's radius.
_WIDEST = 2.0  # A guard may be so much wider than it is high.
_NOISES, _FACING, _MOST_MEASURES = 4.0, 0.3, 9


class Outline:
    def __init__(self, stated: float, learned: float | None) -> None:
        """`learned` is the radius that earlier practice has found."""
        self._stated, self._most, self._height = stated, stated + _MOST_GROWTH, 0.0
        self._measures = [] if learned is None else [learned]

    @property
    def radius(self) -> float | None:
        """None while the robot file's is about right."""
        measured = max(median_low(self._measures or [0.0]), self._height)
        return round(measured, 3) if measured > self._stated + _NOTABLE else None

    def rest(self, positions: Array, room: Airspace, noise: float) -> None:
        """Drones that stand on the floor touch it. One alone may stand on something else, and so
        do those that seem too large for the room between them. `positions` are (n, 3)."""
        heights = room.around(positions).below
        lowest = heights[heights <= heights.min(initial=math.inf) + _NOISES * noise + 1e-3]
        if len(lowest) < 2:
            return
        height, doubt = float(lowest.mean()), _NOISES * noise / math.sqrt(len(lowest))
        nearest = min(room.distances(positions).min(), _half_distances(positions).min())
        if height < min(self._most, nearest + _NOISES * noise + _NOTABLE):
            self._height = height * (height > self._stated + doubt)
            self._most = min(self._most, _WIDEST * max(height + doubt, self._stated))

    def explains(self, contact: Contact, room: Airspace) -> bool:
        """Whether it can have been with another drone or a part of `room`. It then counts as a
        measure of the radius."""
        normals, gaps = _nearest_things(contact, room)
        radius = self.radius or self._stated
        is_facing = (normals @ contact.away > _FACING) | (not contact.is_felt)
        if (gap := gaps[is_facing].min(initial=math.inf)) > max(self._most, radius + 2 * _NOTABLE):
            return bool(gaps.min() < radius + 2 * _NOTABLE)
        # A body is no smaller than its file says: such a measure is of an estimate that is out.
        self._measures = [*self._measures, max(float(gap), self._stated)][-_MOST_MEASURES:]
        return True


def _half_distances(positions: Array) -> Array:
    """(n, n), and far from itself."""
    return np.asarray(
        lengths(positions[:, None] - positions) / 2 + planes.FAR * np.eye(len(positions))
    )


def _nearest_things(contact: Contact, room: Airspace) -> planes.Planes:
    """Normals (m, 3) and gaps (m,): the radius at which the drone would have touched each."""
    own = contact.positions[:, contact.drone]
    offsets = own[:, None] - np.delete(contact.positions, contact.drone, axis=1)
    apart = lengths(offsets) + 1e-9
    kinds = (
        planes.nearest_faces(room.prisms, own),
        planes.to_floor_and_ceiling(room.ceiling, own),
        planes.Planes(offsets / apart[..., None], apart / 2),
    )
    normals, gaps = (np.concatenate(parts, axis=1) for parts in zip(*kinds, strict=True))
    nearest = gaps.argmin(axis=0), np.arange(gaps.shape[1])
    return planes.Planes(normals[nearest], gaps[nearest])
