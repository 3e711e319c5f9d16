"""Planning: pure functions of a snapshot, so that they can run in another process."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from alight.core.failure_sites import CHOICES, favour_failure_sites
from alight.core.grid import Grid
from alight.geometry import Array, resample
from alight.ground.routes.field import Bias, Field, distance_field, travel_costs
from alight.ground.routes.outskirts import charge_outskirts
from alight.ground.routes.taught import Taught
from alight.robots.ground import Footprint
from alight.tasks.nav.outcome import SHORTEST_COURSE

MOST_FIELD_CELLS = 10_000_000
"""Open cells in one search. Each takes about 250 bytes."""
_MOST_CELLS_AT_FIRST = 2_000_000
_LOYALTY = 0.8  # The route in use costs this much less, or the robot dithers between two.
_PRACTICE_REACH = 8.0
_UNKNOWN_COST = 2.0  # Times that of floor which is known to be free.
_TRIED_GAP_COST = 2.0  # Above this, costs rise only enough to keep a route in the middle.
_PAST_THE_MAP = 2.0, 20.0  # Metres: at least, and at most towards a goal.
_BLANK_BORDER = 5.0  # Metres.


@dataclass(frozen=True)
class Terrain:
    """What is known of the floor."""

    footprint: Footprint
    walls: Grid
    """The map that the pilot was given, or else what the lidar has seen."""
    explored: Array | None
    """For what the lidar has seen, the cells that it has seen at all; None for a map."""
    unmapped: Array
    """Returns (n, 2) that the map does not explain."""
    fence: Array | None
    """The polygon (n, 2) to stay inside."""
    occupied: Grid | None = None
    """Of a map from a topic: its `walls` without the cells that are only unknown."""
    is_growing: bool = False
    """Whether that map has changed since the first, as SLAM's does."""
    is_searching: bool = False
    """Whether the robot has come a long way round already. Noise thickens the walls that it has
    seen, so a gap that fits may seem dearer than any detour over unseen floor. It is then tried."""
    taught: Taught = Taught()  # noqa: RUF009


def warm_up() -> None:
    """In a new process, so that the first route need not wait for imports."""
    distance_field(np.ones((2, 2)), np.zeros(2, int))


def plan_route(terrain: Terrain, start: Array, goal: Array, in_use: Array | None) -> Array | None:
    """Points (n, 2) from the start to the goal, or None where there is no way. Unseen floor
    counts as free, but is dear beyond all the walls seen. What a finished map leaves unknown is
    mostly the inside of things, so that is crossed only where no other way exists."""
    ends, walls, occupied = np.array([start, goal]), terrain.walls, terrain.occupied
    is_held = terrain.explored is not None or walls.holds(walls.cells_of(ends)).all()
    route = None
    if is_held and not (occupied and terrain.is_growing):
        route = _search(terrain, walls, ends, in_use)
    if route is None and occupied is not None:
        whole = _without_blank_border(terrain, occupied, ends).widened(ends, *_PAST_THE_MAP)
        route = _search(terrain, whole, ends, in_use)
    return route


def pick_route(terrain: Terrain, start: Array, seed: int, failure_sites: Array) -> Array | None:
    """A route to a random place with room to turn, on floor that is known to be free. It is more
    often one that passes the `failure_sites` (n, 2)."""
    walls, terrain = terrain.walls, replace(terrain, taught=terrain.taught.without_guesses())
    if terrain.explored is not None:
        walls = replace(walls, solid=walls.solid | ~_filled_in(terrain.explored))
    nearby = walls.around(start[None], _PRACTICE_REACH)
    grid = _with_additions(terrain, nearby, start, trusting=True)
    first = grid.cells_of(start)
    if not grid.holds(first):
        return None
    costs = _costs(grid, terrain.footprint, (first,), squeezing=False)
    field = distance_field(costs, first, terrain.taught.bias(grid, is_outward=True))
    fenced = replace(grid, solid=grid.solid | ~_fenced_in(terrain, grid))
    roomy = fenced.clearances() > terrain.footprint.outer_radius + 0.15
    cells = np.argwhere(roomy & (field.totals * grid.resolution < 3 * _PRACTICE_REACH))
    distances = np.hypot(*(cells - first).T) * grid.resolution
    if not len(cells) or distances.max() < 0.5:
        return None
    far_enough = cells[distances >= min(SHORTEST_COURSE, 0.8 * distances.max())]
    rng = np.random.default_rng(seed)
    goals = rng.choice(far_enough, CHOICES if len(failure_sites) else 1)
    routes = [grid.centres_of(field.trace(goal)[::-1]) for goal in goals]
    return routes[favour_failure_sites(routes, failure_sites, rng)]


def _without_blank_border(terrain: Terrain, occupied: Grid, ends: Array) -> Grid:
    """A saved map may be a room on a vast sheet of unknown cells, which would take gigabytes."""
    x, y, width, height = cv2.boundingRect((occupied.solid | ~terrain.walls.solid).view(np.uint8))
    corners = np.array([(y, x), (y + height, x + width)])
    known = occupied.centres_of(corners if width else corners[:0])
    return occupied.around(np.vstack([known, terrain.unmapped, ends]), _BLANK_BORDER)


def _search(terrain: Terrain, whole: Grid, ends: Array, in_use: Array | None) -> Array | None:
    (start, goal), is_map, windows = ends, terrain.explored is None, [whole]
    if whole.solid.size > _MOST_CELLS_AT_FIRST:
        windows = [whole.around(ends, margin) for margin in (10, 40)] + windows
    for walls in map(_coarse_enough, windows):
        # What was sensed may be noise, or gone by now: rather squeeze or hope than give up.
        for trusting in (True, False) if not is_map or len(terrain.unmapped) else (True,):
            grid = _with_additions(terrain, walls, start, trusting)
            first, last = np.clip(grid.cells_of([start, goal]), 0, np.array(grid.solid.shape) - 1)
            costs = _costs(grid, terrain.footprint, (first, last), not trusting and not is_map)
            if terrain.is_searching and trusting and not is_map:
                costs = np.minimum(costs, _TRIED_GAP_COST + np.log(costs))
            if terrain.explored is not None and walls is terrain.walls:
                # A geofence may lead a route anywhere.
                band = terrain.footprint.outer_radius + 0.5 if terrain.fence is None else math.inf
                charge_outskirts(costs, walls, terrain.explored, np.array([first, last]), band)
            if whole is not terrain.walls:
                costs[terrain.walls.solid_under(grid)] *= _UNKNOWN_COST
            terrain.taught.charge(costs, grid, terrain.footprint)
            if in_use is not None:
                costs[_corridor(grid, in_use)] *= _LOYALTY
            if is_map and grid.solid[tuple(last)]:
                continue
            bias = terrain.taught.bias(grid, is_outward=False)
            field = _field_towards(grid, costs, (first, last), in_use, bias)
            if math.isfinite(field.totals[tuple(first)]):
                points = grid.centres_of(field.trace(first))
                # A goal beyond what has been seen is headed for in a straight line.
                onward = resample(np.array([points[-1], goal]), grid.resolution)
                return np.vstack([points, onward[1:]])
    return None


def _coarse_enough(walls: Grid) -> Grid:
    """Coarser if need be: a narrow door may close, but memory does not run out."""
    group = math.isqrt((walls.solid.size - np.count_nonzero(walls.solid)) // MOST_FIELD_CELLS) + 1
    return walls.rescaled(group * walls.resolution) if group > 1 else walls


def _field_towards(
    grid: Grid, costs: Array, ends: tuple[Array, Array], in_use: Array | None, bias: Bias | None
) -> Field:
    """From the last end, and right at least for the first. A way that costs about as much as the
    route in use must lie within an ellipse, so that is searched first."""
    first, last = ends
    if in_use is not None and grid.holds(cells := grid.cells_of(in_use)).all():
        ahead = cells[np.hypot(*(cells - first).T).argmin() :]
        steps = np.hypot(*np.diff(ahead, axis=0).T)
        budget = float(steps[steps > 0] @ costs[tuple(ahead[1:][steps > 0].T)])
        budget = 1.1 * budget + 1.0 / grid.resolution
        rows, columns = (np.arange(size, dtype=np.float32) for size in costs.shape)
        lengths = sum(np.sqrt((rows[:, None] - y) ** 2 + (columns - x) ** 2) for y, x in ends)
        within = np.where(_LOYALTY * lengths <= budget, costs, math.inf)
        field = distance_field(within, last, bias)
        if field.totals[tuple(first)] <= budget:
            return field
    return distance_field(costs, last, bias)


def _filled_in(explored: Array) -> Array:
    """Without the slivers that are left between beams."""
    kernel = np.ones((3, 3), np.uint8)
    return cv2.morphologyEx(explored.astype(np.uint8), cv2.MORPH_CLOSE, kernel) > 0


def _with_additions(terrain: Terrain, walls: Grid, start: Array, trusting: bool) -> Grid:
    solid, inside = walls.solid.copy(), _fenced_in(terrain, walls)
    if trusting:
        cells = walls.cells_of(terrain.unmapped)
        solid[tuple(cells[walls.holds(cells)].T)] = True
    first = walls.cells_of(start)
    # For a robot that is outside its fence, the fence is no wall: it must get back in.
    if walls.holds(first) and inside[tuple(first)]:
        solid |= ~inside
    terrain.taught.fill(grid := replace(walls, solid=solid))
    return grid


def _fenced_in(terrain: Terrain, grid: Grid) -> Array:
    inside = replace(grid, solid=np.full(grid.solid.shape, terrain.fence is None))
    if terrain.fence is not None:
        inside.fill(terrain.fence)
    return inside.solid


def _costs(grid: Grid, footprint: Footprint, ends: tuple[Array, ...], squeezing: bool) -> Array:
    clearances = grid.clearances()
    passable = clearances > (0.0 if squeezing else footprint.inner_radius)
    # Errors of the map or the pose may put either end of a route too near a wall, or in it.
    near = math.ceil(footprint.outer_radius / grid.resolution)
    for row, column in ends:
        around = tuple(slice(max(at - near, 0), at + near + 1) for at in (row, column))
        passable[around] |= ~grid.solid[around] | grid.solid[row, column]
    costs = np.full(clearances.shape, math.inf)
    costs[passable] = travel_costs(clearances[passable], footprint)
    return costs


def _corridor(grid: Grid, route: Array) -> Array:
    mask = np.zeros(grid.solid.shape, np.uint8)
    pixels = np.ascontiguousarray(grid.cells_of(route)[:, ::-1], np.int32)
    cv2.polylines(mask, [pixels], False, (1,), thickness=5)
    return mask > 0
