"""Where among sliced obstacles a robot's courses lie."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from alight.worlds.slicing.sections import extruded
from alight.worlds.world import RUG, Obstacle, Prism, World

if TYPE_CHECKING:
    from alight.robots.ground import Robot

MARGIN = 1.0
"""Of floor around scenery that encloses none, in metres."""
EMPTY_FLOOR = shapely.box(-4, -4, 4, 4)
_WIDEST_DOOR = 1.2
_SMALLEST_ROOM = 2.0  # Square metres.


def laid_out(
    path: Path, obstacles: Sequence[Obstacle | Prism], ground: BaseGeometry | None, robot: "Robot"
) -> World:
    """`ground` is where there is floor, or None for everywhere. Its edges become obstacles that
    the lidar misses."""
    outlines = np.array([Polygon(each.outline()) for each in obstacles], object)
    area, barred = _arena(outlines, robot.footprint.inner_radius)
    if ground and area.intersects(ground):
        area = area.intersection(ground).envelope
        covered = shapely.union_all(shapely.buffer(outlines, RUG, quad_segs=2))
        drops = area.difference(ground).difference(covered).buffer(-RUG, join_style="mitre")
        drops = drops.buffer(RUG, join_style="mitre")
        obstacles = [*obstacles, *extruded(drops, 0.0, robot.lidar.z / 2)]
    out_of_bounds = tuple(extruded(barred, 0.0, RUG))
    return World(path.stem, area.bounds, tuple(obstacles), source=path, out_of_bounds=out_of_bounds)


def _arena(outlines: np.ndarray, radius: float) -> tuple[BaseGeometry, BaseGeometry]:
    """The rectangle in which courses lie, and the part of it in which they do not: what is outside
    the outer walls, or shut inside something hollow."""
    if not len(outlines):
        return EMPTY_FLOOR, Polygon()
    around = shapely.box(*shapely.total_bounds(outlines))
    floor = around.buffer(MARGIN + radius).envelope
    blocked = shapely.union_all(shapely.buffer(outlines, radius, quad_segs=2))
    spaces = sorted(shapely.get_parts(floor.difference(blocked)), key=lambda each: -each.area)
    (outside,) = (each for each in spaces if each.intersects(floor.exterior))
    rooms = [each for each in spaces if each is not outside]
    if rooms and _is_the_arena(rooms[0], outside, around):
        kept = [each for each in rooms if each.area >= rooms[0].area / 4]
        area = shapely.MultiPolygon(kept).buffer(radius + MARGIN).envelope.intersection(around)
    elif building := _building(blocked, around):
        kept, area = [outside], building.buffer(radius).envelope
        spaces += list(shapely.get_parts(outside.difference(building)))
    else:
        kept, area = [outside], around.buffer(MARGIN).envelope
    barred = [each for each in spaces if not any(each is other for other in kept)]
    return area, shapely.MultiPolygon(barred).intersection(area)


def _building(blocked: BaseGeometry, around: Polygon) -> BaseGeometry | None:
    """What the walls would enclose with their doors shut, if that is rooms and most of the plan."""
    parts = shapely.get_parts(blocked.buffer(_WIDEST_DOOR / 2, join_style="mitre", mitre_limit=2))
    walls = max(parts, key=lambda each: Polygon(each.exterior).area)
    plan = Polygon(walls.exterior).buffer(-_WIDEST_DOOR / 2, join_style="mitre")
    rooms = sum(Polygon(each).buffer(_WIDEST_DOOR / 2).area for each in walls.interiors)
    return plan if plan.area > around.area / 2 and rooms > plan.area / 3 else None


def _is_the_arena(room: Polygon, outside: Polygon, around: Polygon) -> bool:
    """The alternative is a tank or a shed, which stands among other things and holds none."""
    things_inside, things_outside = len(room.interiors), len(outside.interiors) - 1
    if room.area < _SMALLEST_ROOM or (things_outside and not things_inside):
        return False
    share = room.area / (room.area + outside.intersection(around).area)
    return bool(share > (0.1 if things_inside > things_outside else 0.5))
