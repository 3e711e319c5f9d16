"""From triangles (m, 3, 3) to the obstacles that one robot meets. Metres, with the floor at 0."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from alight.geometry import Array
from alight.worlds.meshes.mesh import lids_above
from alight.worlds.world import RUG, Box, Prism

SKIN = 0.001
"""Every surface is this much thicker on each side, which closes cracks and gives sheets a body."""
_DETAIL = 0.002  # Outlines are simplified by this much.
_LEDGE = 0.005  # What juts out less from the lidar's slice is no obstacle of its own.
_POCKET = 1.0  # Enclosed floor of fewer square metres is solid: the inside of a pipe, say.


def slice_mesh(corners: Array, lidar: float, height: float, is_room: bool) -> list[Box | Prism]:
    """The slice at the lidar's height, and the shadows of what juts out below and above it.
    A room's outermost skin holds air."""
    bottom, top = float(corners[..., 2].min()), float(corners[..., 2].max())
    seen = section(corners, lidar, is_room)
    found = list(extruded(seen, bottom, top))
    hidden_by = seen.buffer(_LEDGE)
    shapely.prepare(hidden_by)
    # A robot that pitches must not see these either, so they keep clear of the lidar's plane.
    bands = [(RUG, lidar, bottom, min(top, 0.75 * lidar))]
    if height > lidar:
        bands.append((lidar, height, max(bottom, (lidar + height) / 2), top))
    for low, high, *heights in bands:
        shadows = shadows_of(corners, low, high)
        jutting = shadows[~shapely.covers(hidden_by, shadows)]
        if len(jutting):
            lowest, highest = heights if seen else (bottom, top)
            lowest, highest = min(lowest, highest - SKIN), max(highest, lowest + SKIN)
            if lowest <= lidar <= highest:
                lowest, highest = heights[0], max(heights[1], heights[0] + SKIN)
            found += extruded(merged(jutting), lowest, highest)
    return found


def section(corners: Array, height: float, is_room: bool = False) -> BaseGeometry:
    """What is solid at a height."""
    skin = merged(shadows_of(corners, height, height))
    if not skin:
        return skin
    spaces = shapely.get_parts(skin.envelope.buffer(1).difference(skin))
    lids = corners[corners[..., 2].max(axis=1) > height]
    plans = shapely.STRtree(shapely.linestrings(lids[..., :2]))
    solid = [skin]
    for space in spaces:
        if skin.envelope.covers(space):
            point = space.representative_point()
            above = lids[plans.query(point.buffer(SKIN))]
            inside = np.array([*point.coords[0], height])
            if space.area < _POCKET or lids_above(above, inside) > is_room:
                solid.append(space.buffer(SKIN / 2))
    return shapely.union_all(solid)


def shadows_of(corners: Array, low: float, high: float) -> Array:
    """Of each triangle's part between two heights: a polygon, a line or a point."""
    heights = corners[..., 2]
    starts = corners[(heights.max(axis=1) >= low) & (heights.min(axis=1) <= high)]
    edges, z = np.roll(starts, -1, axis=1) - starts, starts[..., 2]
    rise = edges[..., 2]
    meets = (np.maximum(z, z + rise) >= low - 1e-9) & (np.minimum(z, z + rise) <= high + 1e-9)
    shares = (np.clip((level - z) / np.where(rise, rise, 1), 0, 1) for level in (low, high))
    ends = np.hstack([starts + edges * each[..., None] for each in shares])[..., :2]
    meets = np.tile(meets, 2)
    spare = ends[np.arange(len(ends)), meets.argmax(axis=1)]
    ends = np.where(meets[..., None], ends, spare[:, None])
    return np.asarray(shapely.convex_hull(shapely.linestrings(ends.round(5))))


def merged(shadows: Array) -> BaseGeometry:
    """Their union, with a skin."""
    flat = shapely.area(shadows) < 1e-5 * shapely.length(shadows)
    strokes = shadows[flat & (shapely.length(shadows) > 0)]
    strokes = np.where(shapely.get_dimensions(strokes) == 2, shapely.boundary(strokes), strokes)
    lines = shapely.line_merge(shapely.union_all(strokes)).simplify(SKIN / 10)
    parts = np.array([*shapely.get_parts(lines), shapely.union_all(shadows[~flat])])
    grown = shapely.buffer(parts, SKIN, cap_style="square", join_style="mitre", mitre_limit=2)
    return shapely.union_all(grown)


def extruded(region: BaseGeometry, bottom: float, top: float) -> Iterator[Box | Prism]:
    """A region as obstacles, which have no holes."""
    for part in shapely.get_parts(region):
        if not isinstance(part, Polygon) or part.area < SKIN**2:
            continue
        holes = [ring for ring in part.interiors if Polygon(ring).area >= _POCKET]
        if holes:
            whole, (left, low, right, high) = Polygon(part.exterior, holes), part.bounds
            cut = Polygon(holes[len(holes) // 2]).representative_point().x
            for half in (shapely.box(left, low, cut, high), shapely.box(cut, low, right, high)):
                yield from extruded(whole.intersection(half), bottom, top)
        else:
            yield _obstacle(Polygon(part.exterior), bottom, top)


def _obstacle(polygon: Polygon, bottom: float, top: float) -> Box | Prism:
    if polygon.buffer(_DETAIL).covers(polygon.oriented_envelope):
        return box_around(polygon, bottom, top)
    corners = shapely.get_coordinates(shapely.orient_polygons(polygon.simplify(_DETAIL / 2)))[:-1]
    return Prism(0.0, 0.0, 0.0, tuple(map(tuple, corners.tolist())), bottom, top)


def box_around(polygon: Polygon, bottom: float, top: float) -> Box:
    first, second, third = shapely.get_coordinates(polygon.oriented_envelope)[:3]
    (x, y), (dx, dy) = ((first + third) / 2).tolist(), second - first
    length, width = math.dist(first, second), math.dist(second, third)
    return Box(x, y, math.atan2(dy, dx), length, width, bottom, top)
