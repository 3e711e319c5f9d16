"""A bag's TF, as a whole. In ROS 1 and for many drivers, a fixed mount too is sent on /tf."""

import math
import posixpath
from array import array
from collections import defaultdict

import numpy as np

from alight.core.frames import FrameTree
from alight.core.messages import stamp_of, xyz_of, xyzw_of
from alight.core.transforms import Transform
from alight.geometry import Array
from alight.logs.bags import Logged

_SECONDS_BETWEEN_ROWS = 0.019


class LoggedTransforms:
    def __init__(self) -> None:
        self.tree = FrameTree()
        """Each link as it last was, and as if it were static."""
        self._rows: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))

    def add(self, logged: Logged, is_static: bool) -> None:
        for each in logged.read().transforms:
            parent, child = each.header.frame_id.lstrip("/"), each.child_frame_id.lstrip("/")
            rows, stamp = self._rows[parent, child], stamp_of(each)
            if rows and 0 < stamp - rows[-10] < _SECONDS_BETWEEN_ROWS:
                continue
            at, turned = xyz_of(each.transform.translation), xyzw_of(each.transform.rotation)
            if math.isfinite(sum(at) + sum(turned)):
                transform = Transform(at, turned).normalised()
                self.tree.set(parent, child, 0.0, transform, is_static=True)
                if not is_static:
                    rows.extend((stamp, logged.time, logged.raw_time, *at, *transform.turned))

    def history(self, child: str) -> Array:
        """(n, 10) of a frame in its parent: stamp, time and raw time, position and quaternion.
        A static one has none."""
        return np.reshape(self._rows[self.tree.links[child].parent, child], (-1, 10))

    def known_as(self, frame: str) -> str:
        """A driver may leave out a prefix that TF has, or Gazebo add one that TF lacks."""
        frames = {*self.tree.links, *(link.parent for link in self.tree.links.values())}
        alike = [x for x in frames if posixpath.basename(x) == posixpath.basename(frame)]
        return alike[0] if len(alike) == 1 else frame
