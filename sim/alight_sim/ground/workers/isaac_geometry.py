"""Isaac Sim's poses and contacts. In Gf's matrices, a child's pose comes first in a product."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pxr import Gf, Sdf

Rows = list[list[float]]
_UPRIGHT = 0.8  # What pushes more steeply than this is driven on: a ramp, or a room's one mesh.


def pose_of(positions: Rows, orientations: Rows) -> Gf.Matrix4d:
    """From (1, 3) and wxyz (1, 4)."""
    turn = Gf.Rotation(Gf.Quatd(*orientations[0]).GetNormalized())
    return Gf.Matrix4d(turn, Gf.Vec3d(*positions[0]))


def rows_of(pose: Gf.Matrix4d) -> tuple[Rows, Rows]:
    turn = pose.ExtractRotationQuat()
    return [list(pose.ExtractTranslation())], [[turn.GetReal(), *turn.GetImaginary()]]


def planar(x: float, y: float, yaw: float) -> Gf.Matrix4d:
    return pose_of([[x, y, 0.0]], [[math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)]])


def planar_of(pose: Gf.Matrix4d) -> list[float]:
    return [pose[3, 0], pose[3, 1], math.atan2(pose[0, 1], pose[0, 0])]


def carried_on(earlier: Gf.Matrix4d, now: Gf.Matrix4d) -> Gf.Matrix4d:
    """The pose after the same motion once more."""
    return now * earlier.GetInverse() * now


def is_collision(contact: Mapping[str, Any], robot: str, floors: Sequence[str]) -> bool:
    """Of one of a ContactSensor's raw contacts. PhysX also reports near misses, with no impulse."""
    bodies = contact["body0"], contact["body1"]
    others = [body for body in bodies if not Sdf.Path(body).HasPrefix(robot)]
    pushes = any(contact["impulse"]) and abs(contact["normal"][2]) < _UPRIGHT
    return bool(pushes) and any(other not in floors for other in others)
