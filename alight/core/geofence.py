"""A geofence: a simple polygon to stay inside."""

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array

MOST_CORNERS = 1000


def check_geofence(corners: Array) -> None:
    """Refuses corners (n, 2) that have no one inside. The first may be repeated as the last."""
    if not (np.abs(corners) < 1e8).all():
        raise AlightError("a geofence's corners must be finite")
    starts = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)] @ (1, 1j)
    if not 3 <= len(starts) <= MOST_CORNERS:
        raise AlightError(
            f"a geofence needs three corners or more, up to {MOST_CORNERS}, or none to lift it"
        )
    sides = np.roll(starts, -1) - starts
    # Each corner as seen from each side: along it from 0 to 1, and to its left.
    seen = (starts - starts[:, None]) / sides[:, None]
    left = np.where(np.abs(seen.imag) < 1e-9, 0.0, seen.imag)
    straddles = left * np.roll(left, -1, axis=1) < 0
    own = np.eye(len(starts), dtype=bool)
    lies_on = (left == 0) & (np.abs(seen.real - 0.5) <= 0.5) & ~own & ~np.roll(own, 1, axis=1)
    if len(meeting := np.argwhere((straddles & straddles.T) | lies_on)):
        start = starts[meeting[0, 0]]
        raise AlightError(
            f"the geofence's side from ({start.real:g}, {start.imag:g}) crosses or touches "
            "another: give the corners in their order around it"
        )
