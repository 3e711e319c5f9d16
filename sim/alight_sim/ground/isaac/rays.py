"""Rays that miss the robot which casts them: Isaac's sensors see every collider."""

import numpy as np

from alight.geometry import Array, Vector3
from alight.robots import Footprint


def ray_starts(footprint: Footprint, mount: Vector3, directions: Array) -> tuple[Array, Array]:
    """Where level rays along `directions` (..., 3) have left the footprint, and how many metres
    that is from the lidar's `mount`. All is in base_link."""
    corners, lidar = footprint.outline(), np.array(mount)
    outward = (np.roll(corners, -1, axis=0) - corners) @ [[0, -1], [1, 0]]
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    margin = 0.002 + 0.005 * footprint.outer_radius  # A circle bulges out of its outline.
    room = ((corners - lidar[:2]) * outward).sum(axis=1) + margin
    closing = directions[..., :2] @ outward.T
    exits = np.where(closing > 1e-9, room / np.maximum(closing, 1e-9), np.inf).min(axis=-1)
    # From a lidar outside the footprint, most rays pass it by.
    meets = (exits[..., None] * closing <= room + 1e-9).all(axis=-1)
    skipped = np.maximum(exits, 0.0) * meets
    return lidar + skipped[..., None] * directions, skipped
