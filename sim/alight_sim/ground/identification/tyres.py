"""A skid-steer body on four tyres with Coulomb friction.

The fast simulator's `skid` is a cheap likeness of this. A fit of that alone would blame the track
and the wheels for what sliding does."""

import math
from typing import NamedTuple

from alight.geometry import GRAVITY
from alight.plant import TICK
from alight_sim.jit import Record, kernel

Pair = tuple[float, float]
_ROUNDS = 4
_CREEP = 1e-3  # Metres a second. A tyre that slips less than this holds.


class Tyres(NamedTuple):
    half_wheelbase: float
    half_track: float
    widening: float
    """The track that it turns on, over that of its wheels, in a steady turn on the spot."""
    friction: float
    pitching: float
    rolling: float
    """The heights at which speeding up and cornering act, and so shift the load."""
    gyration: float
    """The moment of inertia about z over the mass, in m^2."""


@kernel
def slide(body: Record, tyres: Tyres, rims: Pair, scrub: float, pull: Pair) -> Pair:
    """Steps the body's velocity, for left and right rims at those true speeds. `scrub` is what a
    slip across a tyre counts for, against one along it. `pull` is what this returned last: the
    acceleration along x and y.

    Friction is a damper whose strength falls as the slip grows. Each round solves for the velocity
    implicitly, with the strengths of the round before."""
    coasting = body.speed + body.sideways * body.turn_rate * TICK
    drifting = body.sideways - body.speed * body.turn_rate * TICK
    speed, sideways, turn_rate = body.speed, body.sideways, body.turn_rate
    for _ in range(_ROUNDS):
        # The upper half of a symmetric matrix, and the right-hand side, for x, y and yaw.
        xx, xw, yy, yw, ww = 1.0, 0.0, 1.0, 0.0, tyres.gyration
        for_x, for_w = coasting, tyres.gyration * body.turn_rate
        for wheel in range(4):
            x = tyres.half_wheelbase * (1 - 2 * (wheel // 2))
            y, rim = tyres.half_track * (1 - 2 * (wheel % 2)), rims[wheel % 2]
            load = (
                max(GRAVITY - tyres.pitching * pull[0] / x - tyres.rolling * pull[1] / y, 0.0) / 4
            )
            along, across = speed - turn_rate * y - rim, scrub * (sideways + turn_rate * x)
            grip = tyres.friction * load * TICK / math.sqrt(along**2 + across**2 + _CREEP**2)
            side_grip = scrub * grip
            xx, xw, yy, yw = xx + grip, xw - grip * y, yy + side_grip, yw + side_grip * x
            ww += grip * y * y + side_grip * x * x
            for_x, for_w = for_x + grip * rim, for_w - grip * rim * y
        turn_rate = (for_w - xw * for_x / xx - yw * drifting / yy) / (ww - xw**2 / xx - yw**2 / yy)
        speed, sideways = (for_x - xw * turn_rate) / xx, (drifting - yw * turn_rate) / yy
    body.speed, body.sideways, body.turn_rate = speed, sideways, turn_rate
    return (speed - coasting) / TICK, (sideways - drifting) / TICK
