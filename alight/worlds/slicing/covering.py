"""Upright boxes around shapes of any kind, for drones, which meet them at every height."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from alight.geometry import Array
from alight.worlds.meshes.mesh import Piece
from alight.worlds.slicing.scenery import upright
from alight.worlds.slicing.sections import box_around, merged, section, shadows_of
from alight.worlds.world import RUG, WALL_HEIGHT, Obstacle

_STOREY = 0.5  # The height of a band, in metres.
_SLACK = 0.15  # How far a box may reach beyond its shape, sideways.


def boxes_around(pieces: Sequence[Piece], boxes: Array) -> Iterator[Obstacle]:
    """`boxes` (n, 2, 3) bound the pieces. Upright boxes and cylinders stay as they are."""
    for piece, box in zip(pieces, boxes, strict=True):
        if simple := upright(piece, box):
            yield simple
            continue
        corners = piece.mesh.corners(piece.placement)
        for region, bottom, top in _bands(corners, max(box[0, 2], 0), min(box[1, 2], WALL_HEIGHT)):
            yield from (box_around(each, bottom, top) for each in _nearly_rectangles(region))


def _bands(corners: Array, bottom: float, top: float) -> list[tuple[BaseGeometry, float, float]]:
    """What is solid anywhere between two heights. Bands that are much alike are one."""
    bands: list[tuple[BaseGeometry, float, float]] = []
    count = max(math.ceil((top - bottom) / _STOREY), 1)
    for low, high in pairwise(np.linspace(bottom, top, count + 1).tolist()):
        above = max(low, RUG)
        region = merged(shadows_of(corners, above, high)).union(
            section(corners, (above + high) / 2)
        )
        if bands and not region.symmetric_difference(bands[-1][0]).buffer(-_SLACK / 4):
            below, low, _ = bands.pop()
            region = region.union(below)
        bands.append((region, low, max(high, low + RUG)))
    return bands


def _nearly_rectangles(region: BaseGeometry) -> Iterator[Polygon]:
    """Its parts, each halved until a rectangle fits it."""
    for part in shapely.get_parts(region):
        if not isinstance(part, Polygon) or not part.area:
            continue
        if part.buffer(_SLACK, quad_segs=2).covers(around := part.oriented_envelope):
            yield part
            continue
        a, b, c, d = shapely.get_coordinates(around)[:4]
        if math.dist(a, b) < math.dist(b, c):
            a, b, c, d = b, c, d, a
        middle = (a + b) / 2, (c + d) / 2
        for half in (Polygon([a, *middle, d]), Polygon([b, *middle, c])):
            yield from _nearly_rectangles(part.intersection(half.buffer(1e-6, join_style="mitre")))
