"""The lidar. Each shape is painted onto the few beams that it covers, instead of each beam
searching the shapes. Shapes are gathered in batches, so that finding their beams is vectorised."""

import math

import numpy as np

from alight.geometry import Array
from alight_sim.ground.fast.records import record_type
from alight_sim.ground.fast.scene import Scene, tiles_within
from alight_sim.jit import Record, kernel
from alight_sim.randomness import bell, random_bits, scramble

F32 = np.float32
_TAU = F32(math.tau)
_ANGLE_ERROR = F32(0.002)  # Beyond that of _bearing.
_SEAM = F32(-1e-6)  # Lets no beam slip between two pieces of a wall.
RUN = 16
"""Beams that are painted at once."""
BATCH_SHAPE = (6, 240)

FAN = record_type("first increment", ("count", "i8"))
"""Beams counter-clockwise from the direction `first` of base_link."""


def fan_directions(increment: float, count: int) -> Array:
    """(2, count) float32: cosine and sine of each beam's angle from the first."""
    angles = increment * np.arange(count)
    return np.array([np.cos(angles), np.sin(angles)], F32)


@kernel
def _bearing(x: F32, y: F32) -> F32:
    """atan2 within [0, 2 pi], to 0.0016 rad."""
    ratio = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + F32(1e-20))
    angle = ratio * (F32(math.pi / 4) + (F32(1) - ratio) * (F32(0.2447) + F32(0.0663) * ratio))
    angle = F32(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = F32(math.pi) - angle if x < 0 else angle
    return _TAU - angle if y < 0 else angle


@kernel
def _beams_before(angle: F32, per_radian: F32, count: F32) -> F32:
    """How many beams lie before an angle within [0, 4 pi), counted on into a second lap."""
    lapped = angle >= _TAU
    beams = min(np.floor((angle - _TAU if lapped else angle) * per_radian) + F32(1), count)
    return beams + count if lapped else beams


@kernel
def _beams_between(low: F32, high: F32, per_radian: F32, count: F32) -> tuple[F32, F32]:
    """The first beam, and one past the last, between two bearings at most half a turn apart."""
    turn = _TAU if low < _ANGLE_ERROR else F32(0)
    return (
        _beams_before(low + turn - _ANGLE_ERROR, per_radian, count),
        _beams_before(high + turn + _ANGLE_ERROR, per_radian, count),
    )


@kernel
def _run_of(first: F32, end: F32, lap: int, room: int, count: int) -> range:
    """The beams of one lap from `first` to `end`, and as far as there is `room` a few more, to
    fill whole vectors: a loop of unforeseeable length would cost more than the beams do."""
    low, high = (0, int(end) - count) if lap else (int(first), min(int(end), count))
    high = min((high + RUN - 1) & -RUN, room) if low < high else 0
    return range(np.uint64(low & -RUN), np.uint64(high))


@kernel
def _paint_circles(
    fan: Record, rays: Array, ranges: Array, batch: Array, size: int, cos: F32, sin: F32
) -> None:
    """`batch` holds x, y and radius, relative to the lidar and along the world's axes."""
    per_radian, count, beams = F32(1 / fan.increment), F32(fan.count), fan.count
    xs, ys, radii = batch[0], batch[1], batch[2]
    tangents, firsts, ends = batch[3], batch[4], batch[5]
    for i in range(size):
        x, y = cos * xs[i] + sin * ys[i], cos * ys[i] - sin * xs[i]
        xs[i], ys[i], tangents[i] = x, y, x * x + y * y - radii[i] * radii[i]
    for i in range(size):
        bearing = _bearing(xs[i], ys[i])
        half = min(radii[i] / F32(math.sqrt(max(tangents[i], F32(1e-9)))), F32(math.pi / 2))
        firsts[i], ends[i] = _beams_between(bearing - half, bearing + half, per_radian, count)
    for i in range(size):
        x, y, tangent_squared = xs[i], ys[i], tangents[i]
        for lap in range(1 + (ends[i] > count)):
            for beam in _run_of(firsts[i], ends[i], lap, rays.shape[1], beams):
                along = x * rays[0, beam] + y * rays[1, beam]
                hit = along - F32(math.sqrt(along * along - tangent_squared))  # NaN for a miss.
                hit = hit if hit > 0 else F32(np.inf)
                ranges[beam] = hit if hit < ranges[beam] else ranges[beam]


@kernel
def _paint_segments(
    fan: Record, rays: Array, ranges: Array, batch: Array, size: int, cos: F32, sin: F32
) -> None:
    """`batch` holds x0, y0, x1 and y1 of segments that face the lidar, and so run clockwise."""
    per_radian, count, beams = F32(1 / fan.increment), F32(fan.count), fan.count
    x0s, y0s, x1s, y1s, firsts, ends = batch[0], batch[1], batch[2], batch[3], batch[4], batch[5]
    for i in range(size):
        x0s[i], y0s[i] = cos * x0s[i] + sin * y0s[i], cos * y0s[i] - sin * x0s[i]
        x1s[i], y1s[i] = cos * x1s[i] + sin * y1s[i], cos * y1s[i] - sin * x1s[i]
    for i in range(size):
        low, high = _bearing(x1s[i], y1s[i]), _bearing(x0s[i], y0s[i])
        high = high + _TAU if high < low - F32(2) * _ANGLE_ERROR else max(low, high)
        firsts[i], ends[i] = _beams_between(low, high, per_radian, count)
    for i in range(size):
        x0, y0, x1, y1 = x0s[i], y0s[i], x1s[i], y1s[i]
        for lap in range(1 + (ends[i] > count)):
            for beam in _run_of(firsts[i], ends[i], lap, rays.shape[1], beams):
                past_end = x1 * rays[1, beam] - y1 * rays[0, beam]
                before_start = y0 * rays[0, beam] - x0 * rays[1, beam]
                hit = abs((x1 * y0 - x0 * y1) / (past_end + before_start))
                hit = hit if min(past_end, before_start) >= _SEAM else F32(np.inf)
                ranges[beam] = hit if hit < ranges[beam] else ranges[beam]


@kernel
def cast(
    scene: Scene,
    body: Record,
    params: Record,
    fan: Record,
    rays: Array,
    reach: float,
    batch: Array,
    ranges: Array,
) -> None:
    """Exact ranges from the body's scan pose into `ranges`; those beyond `reach` may be +inf.
    `batch` is scratch space of BATCH_SHAPE."""
    body_cos, body_sin = math.cos(body.scan_yaw), math.sin(body.scan_yaw)
    x = F32(body.scan_x + body_cos * params.lidar_x - body_sin * params.lidar_y)
    y = F32(body.scan_y + body_sin * params.lidar_x + body_cos * params.lidar_y)
    heading = body.scan_yaw + params.lidar_yaw_error + fan.first
    cos, sin, far = F32(math.cos(heading)), F32(math.sin(heading)), F32(reach)
    for beam in range(fan.count):
        ranges[beam] = np.inf
    rows, width = tiles_within(scene.arenas[body.arena], float(x), float(y), reach)

    size = body.walker_count
    for i in range(size):
        walker = body.walkers[i]
        batch[0, i], batch[1, i], batch[2, i] = walker[0] - x, walker[1] - y, walker[2]
    for tile in rows:
        for i in range(scene.first_circle[tile], scene.first_circle[tile + width]):
            circle, slot = scene.circles[np.uint64(i)], np.uint64(size)
            dx, dy, radius = circle[0] - x, circle[1] - y, circle[2]
            batch[0, slot], batch[1, slot], batch[2, slot] = dx, dy, radius
            size += (circle[3] > 0) & (dx * dx + dy * dy < (far + radius) * (far + radius))
            if size == BATCH_SHAPE[1]:
                _paint_circles(fan, rays, ranges, batch, size, cos, sin)
                size = 0
    _paint_circles(fan, rays, ranges, batch, size, cos, sin)

    size = 0
    for tile in rows:
        for i in range(scene.first_segment[tile], scene.first_segment[tile + width]):
            ends, slot = scene.segments[np.uint64(i)], np.uint64(size)
            x0, y0, x1, y1 = ends[0] - x, ends[1] - y, ends[2] - x, ends[3] - y
            batch[0, slot], batch[1, slot], batch[2, slot], batch[3, slot] = x0, y0, x1, y1
            size += (ends[4] > 0) & (x1 * y0 > x0 * y1)
            if size == BATCH_SHAPE[1]:
                _paint_segments(fan, rays, ranges, batch, size, cos, sin)
                size = 0
    _paint_segments(fan, rays, ranges, batch, size, cos, sin)


@kernel
def corrupt(body: Record, params: Record, count: int, range_max: float, ranges: Array) -> None:
    """Adds noise and dropouts to exact ranges, and marks the rest as REP 117 asks."""
    seed = np.uint32(random_bits(body))
    noise, nearest, farthest = F32(params.range_noise), F32(params.range_min), F32(range_max)
    dropped_below = np.uint32(params.dropout * 0xFFFFFFFF)
    for beam in range(count):
        bits = scramble(np.uint32(seed + np.uint32(beam)))
        reading = ranges[beam] + noise * bell(bits)
        reading = F32(np.inf) if reading > farthest else reading
        reading = F32(-np.inf) if reading < nearest else reading
        ranges[beam] = F32(np.nan) if scramble(bits) < dropped_below else reading
