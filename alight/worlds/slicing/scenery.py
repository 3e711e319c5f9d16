"""The pieces of a scene as the obstacles that one robot meets."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array, Pose
from alight.util.progress import tracked
from alight.worlds.meshes.mesh import MOST_TRIANGLES, Mesh, Piece
from alight.worlds.slicing.sections import slice_mesh
from alight.worlds.world import Box, Cylinder, Obstacle, Prism

if TYPE_CHECKING:
    from alight.robots.ground import Robot

MOST_PIECES = 200_000
_TRUE = 0.001  # How far from square and upright a shape may be, in metres.
_SMALLEST_ROOM = 4.0  # Square metres.
_FARTHEST = 100_000.0  # Metres. The simulator's single precision is coarser than 1 cm beyond that.


def check_size(
    pieces: Sequence[Piece], boxes: Array, path: Path, longest: float, way_out: str
) -> None:
    """`way_out` is for a world that is more than `longest` metres across."""
    triangles = sum(len(mesh.triangles) for mesh in {piece.mesh for piece in pieces})
    if len(pieces) > MOST_PIECES or triangles > MOST_TRIANGLES:
        raise AlightError(
            f"world {path} has {len(pieces):,} shapes with {triangles:,} triangles at the robot's "
            f"height, and the limits are {MOST_PIECES:,} and {MOST_TRIANGLES:,}. Give it simpler "
            "colliders"
        )
    if not pieces:
        return
    reaches = np.abs(boxes[..., :2]).max(axis=(1, 2))
    farthest = pieces[reaches.argmax()].path
    if not (side := np.ptp(boxes[..., :2], axis=(0, 1)).max()) <= longest:
        raise AlightError(
            f"world {path} is {side.round():,.9g} m across, out to {farthest}, and the limit is "
            f"{longest:g} m. {way_out}"
        )
    if reaches.max() > _FARTHEST:
        raise AlightError(
            f"world {path} has {farthest} {reaches.max():,.9g} m from its origin, and the limit is "
            f"{_FARTHEST:,g} m. Move the scenery to the origin"
        )


def obstacles_of(
    pieces: Sequence[Piece], boxes: Array, robot: "Robot"
) -> Iterator[Obstacle | Prism]:
    """`boxes` (n, 2, 3) bound the pieces. Instances that differ only in their place and heading
    are sliced once."""
    sliced: dict[tuple[Mesh, bytes, bool], list[Box | Prism]] = {}
    for piece, box in tracked("slicing", zip(pieces, boxes, strict=True), len(pieces)):
        if simple := upright(piece, box):
            yield simple
            continue
        pose, rest = _without_heading(piece.placement)
        is_room = piece.mesh.kind == "mesh" and _holds_the_others(box, boxes)
        key = piece.mesh, (rest.round(5) + 0.0).tobytes(), is_room
        if key not in sliced:
            sliced[key] = slice_mesh(piece.mesh.corners(rest), robot.lidar.z, robot.height, is_room)
        for part in sliced[key]:
            x, y, yaw = pose.compose(Pose(part.x, part.y, part.yaw))
            yield part._replace(x=x, y=y, yaw=yaw)


def upright(piece: Piece, box: Array) -> Obstacle | None:
    """The piece as it is, if it is an upright box or cylinder. `box` (2, 3) bounds it."""
    if piece.mesh.kind not in ("box", "cylinder"):
        return None
    edges = (piece.placement[:3, :3] * np.ptp(piece.mesh.points, axis=0)).T
    vertical = int(np.abs(edges[:, 2]).argmax())
    along, across = np.delete(edges, vertical, axis=0)
    length, width = math.hypot(*along), math.hypot(*across)
    askew = [*edges[vertical, :2], along[2], across[2], along @ across / max(length, width, _TRUE)]
    if np.abs(askew).max() > _TRUE or min(length, width) < _TRUE:
        return None
    (x, y), (bottom, top) = piece.placement[:2, 3].tolist(), box[:, 2].tolist()
    if piece.mesh.kind == "box":
        return Box(x, y, math.atan2(along[1], along[0]), length, width, bottom, top)
    is_round = vertical == 2 and abs(length - width) < _TRUE
    return Cylinder(x, y, length / 2, bottom, top) if is_round else None


def _without_heading(placement: Array) -> tuple[Pose, Array]:
    """A pose on the floor, and the 4 x 4 transform that comes before it."""
    plan = placement[:2, :3]
    dx, dy = plan[:, np.hypot(*plan).round(6).argmax()]
    x, y = placement[:2, 3].tolist()
    pose, rest = Pose(x, y, math.atan2(dy, dx)), placement.copy()
    rest[:2, :3], rest[:2, 3] = Pose(yaw=pose.yaw).to_child(plan.T).T, 0
    return pose, rest


def _holds_the_others(box: Array, boxes: Array) -> bool:
    """A closed mesh around most of the scenery is a room, whichever way its faces point."""
    if np.prod(box[1, :2] - box[0, :2]) < _SMALLEST_ROOM:
        return False
    inside = (boxes[:, 0, :2] > box[0, :2]) & (boxes[:, 1, :2] < box[1, :2])
    return bool(inside.all(axis=1).sum() > (len(boxes) - 1) / 2)
