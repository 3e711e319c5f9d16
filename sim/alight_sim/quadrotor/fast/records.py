"""How drones lie in memory.

One record holds the same drone of LANES separate rooms, each value as a row of LANES numbers.
Kernels loop over lanes innermost, at constant offsets from one pointer, which is what lets the
compiler use vector instructions: for forces between two drones as well as for one drone's.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from alight.geometry import GRAVITY, Array
from alight.quadrotor.controller import RATE, Model, model_of
from alight.quadrotor.rotations import Rotation
from alight.quadrotor.scalars import Real, f32
from alight.quadrotor.vectors import Vector
from alight.robots.quadrotor import LONGEST_SENSOR_DELAY, Quadrotor
from alight_sim.jit import kernel, view_kernel

LANES = 32
PHYSICS_STEPS = 2
"""In a tick of the controller."""
TICK, STEP = f32(1 / RATE), f32(1 / RATE / PHYSICS_STEPS)
HISTORY, SHORT_HISTORY, SHORT_RADIO_DELAY = 64, 16, 0.1
"""Ticks for which delayed values can be kept. For a short delay few are, to spare the cache."""


def lanes(*shape: int, kind: type = np.float32) -> tuple[type, tuple[int, ...]]:
    return kind, (*shape, LANES)


def record_type(**fields: tuple[type, tuple[int, ...]]) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


ROBOT_PARAMS_FIELDS = {
    "mass": lanes(),
    "inertia": lanes(3),
    "lever": lanes(),  # From the body's x or y axis to a motor.
    "twist": lanes(),  # Torque over thrust.
    "full_thrusts": lanes(4),
    "motor_blend": lanes(),  # The share of the way to its command that a motor goes in a step.
    "hover_share": lanes(),
    "drag": lanes(2),
    "wash": lanes(),  # Factor on the downwash that it feels.
    "charge": lanes(),
}
DRONE = record_type(
    **ROBOT_PARAMS_FIELDS,
    position=lanes(3),
    orientation=lanes(4),
    velocity=lanes(3),
    rates=lanes(3),
    thrusts=lanes(4),  # As shares.
    wind=lanes(3),
    gust=lanes(3),
    downwash=lanes(),  # As a share of its weight.
    nearest_drone=lanes(),  # The square of the distance.
    force=lanes(3),  # In the world frame, without gravity.
    torque=lanes(3),  # In the body frame.
    mode=lanes(kind=np.int32),
    command=lanes(4),
    setpoint=lanes(4),  # The command that has arrived.
    known_velocity=lanes(3),
    motor_commands=lanes(4),
    trim=lanes(3),
    last_rates=lanes(3),
    sensed_orientation=lanes(4),
    sensed_rates=lanes(3),
    heard_position=lanes(3),
    heard_velocity=lanes(3),
    random=lanes(kind=np.uint32),
    sensed_positions=lanes(HISTORY, 3),
    sensed_velocities=lanes(HISTORY, 3),
    commands=lanes(HISTORY, 4),
)
_CLOCK_FIELDS = "tick", "history", "sensor_delay", "radio_delay", "radio_period", "heard_at"
CLOCK = np.dtype([(name, np.int64) for name in _CLOCK_FIELDS])
"""In ticks. All lanes share it, since a delay of each lane's own would not vectorise."""


class Airframe(NamedTuple):
    """What is the same for all drones: see the robot file."""

    model: Model
    radius: Real
    ground_height: Real
    ground_limit: Real
    wash_strength: Real
    wash_limit: Real
    wash_spread: Real
    wash_neck: Real
    wash_waist: Real
    drain: Real
    """The share of the battery that a step of hovering takes."""
    sag: Real
    motor_noise: Real
    position_noise: Real
    velocity_noise: Real
    attitude_noise: Real
    rate_noise: Real


def airframe_of(robot: Quadrotor) -> Airframe:
    air, wash, sensors = robot.air, robot.downwash, robot.sensors
    values: tuple[Any, ...] = (
        *(robot.radius, air.ground_effect_height, air.ground_effect_limit),
        *(wash.strength, wash.limit, wash.spread, wash.neck, wash.waist),
        *(STEP / (60 * robot.battery.minutes), robot.battery.sag, robot.motors.noise),
        *(sensors.position_noise, sensors.velocity_noise, sensors.attitude_noise),
        sensors.rate_noise,
    )
    return Airframe(model_of(robot), *map(f32, values))


def _factors(robot: Quadrotor, name: str, shape: Any, rng: Generator | None) -> Array:
    """Even in their logarithm, unless the range reaches zero."""
    low, high = getattr(robot.randomise, name)
    if rng is None:
        return np.ones(shape)
    if low == 0:
        return np.asarray(rng.uniform(low, high, shape))
    return np.exp(rng.uniform(math.log(low), math.log(high), shape))


def draw_robot_params(robot: Quadrotor, count: int, rng: Generator | None) -> Array:
    """(count, values) float32: the first rows of a DRONE. Without `rng`, the nominal drone."""

    def factors(name: str, columns: int = 1) -> Array:
        return _factors(robot, name, (count, columns), rng)

    mass, arm = factors("mass"), factors("arm")
    thrust = robot.motors.thrust * mass * factors("thrust_to_weight")
    lag = np.maximum(robot.motors.lag * factors("motor_lag"), 1e-9)
    columns: dict[str, Any] = {
        "mass": robot.mass * mass,
        "inertia": robot.inertia * mass * arm**2 * factors("inertia"),
        "lever": robot.arm * arm / math.sqrt(2),
        "twist": robot.motors.torque_to_thrust * factors("torque_to_thrust"),
        "full_thrusts": thrust * factors("single_motor", 4),
        "motor_blend": 1 - np.exp(-STEP / lag),
        "hover_share": robot.mass * mass * GRAVITY / (4 * thrust),
        "drag": factors("drag") * (robot.air.drag_per_mass, robot.air.vertical_drag_per_mass),
        "wash": factors("downwash"),
        "charge": np.minimum(factors("charge"), 1.0),
    }
    return np.hstack([columns[name] for name in ROBOT_PARAMS_FIELDS], dtype=np.float32)


def draw_clocks(
    robot: Quadrotor,
    count: int,
    rng: Generator | None,
    longest_radio_delay: float = SHORT_RADIO_DELAY,
) -> Array:
    clocks, radio = np.zeros(count, CLOCK), robot.radio
    for name, delay, longest in (
        ("sensor_delay", robot.sensors.delay, LONGEST_SENSOR_DELAY),
        ("radio_delay", radio.delay, longest_radio_delay),
    ):
        seconds = np.minimum(delay * _factors(robot, name, count, rng), longest)
        clocks[name] = np.rint(RATE * seconds)
    is_short = clocks["radio_delay"].max() <= round(RATE * SHORT_RADIO_DELAY)
    clocks["history"] = SHORT_HISTORY if is_short else HISTORY
    rates = radio.rate * _factors(robot, "radio_rate", count, rng)
    clocks["radio_period"] = np.clip(np.rint(RATE / rates), 1, RATE // 4)
    return clocks


def draw_winds(robot: Quadrotor, count: int, rng: Generator | None) -> Array:
    """(count, 3), level."""
    steady = np.tile((*robot.air.wind, 0.0), (count, 1))
    if rng is None:
        return steady
    bearings, speeds = rng.uniform(0, [[math.tau], [robot.randomise.wind]], (2, count))
    return steady + (speeds * np.array([np.cos(bearings), np.sin(bearings), 0 * speeds])).T


@view_kernel
def bits_of(records: Array, row: int) -> Array:
    """A view (values, LANES) of one record, for copying a lane whole."""
    bits = records[row : row + 1].view(np.uint32)
    return bits.reshape(len(bits) // LANES, LANES)


@kernel
def get3(rows: Array, lane: int) -> Vector:
    return rows[0, lane], rows[1, lane], rows[2, lane]


@kernel
def get4(rows: Array, lane: int) -> Rotation:
    return rows[0, lane], rows[1, lane], rows[2, lane], rows[3, lane]


@kernel
def put3(rows: Array, lane: int, values: Vector) -> None:
    rows[0, lane], rows[1, lane], rows[2, lane] = values


@kernel
def put4(rows: Array, lane: int, values: Rotation) -> None:
    rows[0, lane], rows[1, lane], rows[2, lane], rows[3, lane] = values


@kernel
def copy_rows(source: Array, target: Array, count: int) -> None:
    """As one loop: the compiler would unroll a short one over lanes, and not vectorise it."""
    for at in range(count * LANES):
        target.flat[at] = source.flat[at]
