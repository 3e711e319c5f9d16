"""Which of a bag's frames is the robot's base, where its lidar sits, and where the base went."""

import posixpath
import re

import numpy as np
from numpy.typing import ArrayLike

from alight.core.transforms import Transform
from alight.geometry import Array
from alight.ground.localisation import FOOTPRINT_FRAME
from alight.ground.mount import Mount
from alight.logs.transforms import LoggedTransforms
from alight.readings import BASE_FRAME

_FIXED = re.compile("odom|^map$|^world$", re.IGNORECASE)
_TRAVEL = 0.3  # Metres. No joint between a base and its lidar moves so far.
_LARGEST = 1e12


class LoggedFrames:
    def __init__(self, transforms: LoggedTransforms, scan_frame: str, child: str) -> None:
        """`child` is the frame that odometry's messages are of, if there are any."""
        self._transforms, self._tree = transforms, transforms.tree
        self._lidar, child = transforms.known_as(scan_frame), transforms.known_as(child)
        bodies = sorted(x for x in self._tree.links if _is_body(x))
        chain = self._tree.ancestors(self._lidar or child or next(iter(bodies), ""))
        self._moving = [each for each in chain[:-1] if self._travels(each)]
        """From the robot upwards, the frames that move in their parents."""
        self._root = self._moving[0] if self._moving else chain[-1]
        named = [x for x in (child, *chain[::-1], *bodies) if _is_body(x)]
        self._base = next(filter(self._is_on_robot, [*named, child]), self._root)

    def mount(self) -> Mount | None:
        """A scan that is labelled with the base's own frame says nothing of where its lidar is."""
        if not self._lidar or self._lidar == self._base or _is_body(self._lidar):
            return None
        transform = self._tree.lookup(self._base, self._lidar)
        return transform and Mount(self._lidar, transform)

    def base_in(self, child: str) -> Transform:
        """Odometry may be of a camera or an IMU."""
        child = self._transforms.known_as(child)
        return (self._is_on_robot(child) and self._tree.lookup(child, self._base)) or Transform()

    def odometry(self) -> Array:
        """As `planar`, of the base in the first frame above it that stands still."""
        if not self._moving:
            return np.empty((0, 6))
        return planar(self._transforms.history(self._root), self.base_in(self._root))

    def corrections(self) -> Array:
        """As `planar`, of that frame in a localiser's map."""
        if not self._moving[1:] or self._moving[1] != self._tree.links[self._root].parent:
            return np.empty((0, 6))
        return planar(self._transforms.history(self._moving[1]), Transform())

    def _travels(self, child: str) -> bool:
        places = self._transforms.history(child)[:, 3:5]
        if len(places) < 2:
            return False
        is_named = _FIXED.search(posixpath.basename(self._tree.links[child].parent))
        return bool(is_named or np.ptp(places, axis=0).max() > _TRAVEL)

    def _is_on_robot(self, frame: str) -> bool:
        return self._root in self._tree.ancestors(frame)


def sound(rows: ArrayLike, columns: int) -> Array:
    """As a table, without the rows that hold a NaN, or a number that nothing measures."""
    table = np.reshape(rows, (-1, columns))
    return np.asarray(table[(np.abs(table) < _LARGEST).all(axis=1)])


def planar(rows: Array, base: Transform) -> Array:
    """From rows (n, 10) of three times, a frame's position and its quaternion, rows (n, 6) of
    those times and the x, y and yaw of the `base`, which is fixed in that frame."""
    rows = sound(rows, 10)
    # Its arithmetic serves whole columns as well.
    whole = Transform(tuple(rows[:, 3:6].T), tuple(rows[:, 6:].T)).compose(base)
    x, y, z, w = whole.turned
    yaws = np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
    return np.column_stack([rows[:, :3], *whole.at[:2], yaws])


def _is_body(frame: str) -> bool:
    return posixpath.basename(frame) in (BASE_FRAME, FOOTPRINT_FRAME)
