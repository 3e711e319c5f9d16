"""A TF tree of level frames: the newest transform between each frame and its parent."""

import math
from typing import NamedTuple

from alight.geometry import Pose

_DEEPEST = 100


class _Link(NamedTuple):
    parent: str
    pose: Pose
    height: float
    heard_at: float


class FrameTree:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def set(
        self,
        parent: str,
        child: str,
        parent_from_child: Pose,
        height: float = 0.0,
        heard_at: float = math.inf,
    ) -> None:
        """A static transform has no `heard_at`: it never grows old."""
        link = _Link(parent.lstrip("/"), parent_from_child, height, heard_at)
        self._links[child.lstrip("/")] = link

    def lookup(self, target: str, source: str, since: float = -math.inf) -> Pose | None:
        """target_from_source, or None where the two are not connected, or only by a transform that
        has not been heard `since`."""
        to_target, to_source = self._climb(target), self._climb(source)
        if to_target.parent != to_source.parent or to_source.heard_at < since:
            return None
        return to_target.pose.inverse().compose(to_source.pose)

    def height_of(self, source: str, above: str) -> float:
        """Of two frames that are connected."""
        return self._climb(source).height - self._climb(above).height

    def _climb(self, frame: str) -> _Link:
        """The link from the frame to its root."""
        frame, pose, height, heard_at = frame.lstrip("/"), Pose(), 0.0, math.inf
        for _ in range(_DEEPEST):
            if frame not in self._links:
                break
            frame, step, rise, heard = self._links[frame]
            pose, height, heard_at = step.compose(pose), height + rise, min(heard, heard_at)
        return _Link(frame, pose, height, heard_at)
