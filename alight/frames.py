"""A TF tree in the plane: the newest transform between each frame and its parent."""

from alight.geometry import Pose

_DEEPEST = 100


class FrameTree:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Pose]] = {}

    def set(self, parent: str, child: str, parent_from_child: Pose) -> None:
        self._parents[child.lstrip("/")] = parent.lstrip("/"), parent_from_child

    def lookup(self, target: str, source: str) -> Pose | None:
        """target_from_source, or None where the two are not connected."""
        (root, root_from_target), (other, root_from_source) = map(self._climb, (target, source))
        return root_from_target.inverse().compose(root_from_source) if root == other else None

    def _climb(self, frame: str) -> tuple[str, Pose]:
        frame, pose = frame.lstrip("/"), Pose()
        for _ in range(_DEEPEST):
            if frame not in self._parents:
                break
            frame, step = self._parents[frame]
            pose = step.compose(pose)
        return frame, pose
