"""A TF tree of level frames: the newest transform between each frame and its parent."""

from alight.geometry import Pose

_DEEPEST = 100


class FrameTree:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Pose, float]] = {}

    def set(self, parent: str, child: str, parent_from_child: Pose, height: float = 0.0) -> None:
        self._parents[child.lstrip("/")] = parent.lstrip("/"), parent_from_child, height

    def lookup(self, target: str, source: str) -> Pose | None:
        """target_from_source, or None where the two are not connected."""
        (root, to_target, _), (other, to_source, _) = map(self._climb, (target, source))
        return to_target.inverse().compose(to_source) if root == other else None

    def height_of(self, source: str, above: str) -> float:
        """Of two frames that are connected."""
        return self._climb(source)[2] - self._climb(above)[2]

    def _climb(self, frame: str) -> tuple[str, Pose, float]:
        frame, pose, height = frame.lstrip("/"), Pose(), 0.0
        for _ in range(_DEEPEST):
            if frame not in self._parents:
                break
            frame, step, rise = self._parents[frame]
            pose, height = step.compose(pose), height + rise
        return frame, pose, height
