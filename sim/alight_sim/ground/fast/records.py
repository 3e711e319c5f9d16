"""The NumPy records that kernels work on."""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from alight.geometry import Array
from alight.plant import TICK
from alight.robots.ground import Robot

QUEUE_TICKS = 64
MOST_WALKERS = 8


def record_type(floats: str, *others: tuple[Any, ...]) -> np.dtype[Any]:
    """float64 fields by their names, and further fields as NumPy describes them."""
    return np.dtype([*((name, "f8") for name in floats.split()), *others], align=True)


ROBOT_PARAMS = record_type(
    """half_length half_width radius offset outer_radius
    top_speed top_turn_rate top_wheel_speed acceleration turn_acceleration lag_gain
    track true_track left_scale right_scale grip skid half_wheelbase drift
    lidar_x lidar_y lidar_yaw_error range_min range_noise dropout scan_period""",
    ("delay_ticks", "i8"),
    ("gyro", "?"),
)
"""One robot as built: the values of its file, with everything that is randomised drawn."""

BODY = record_type(
    """x y yaw speed sideways turn_rate clearance
    drive_speed drive_turn_rate
    odom_x odom_y odom_yaw odom_speed odom_turn_rate
    next_scan scan_x scan_y scan_yaw""",
    ("tick", "i8"),
    ("arena", "i8"),
    ("random", "u8"),
    ("touched", "?"),
    ("walker_count", "i8"),
    ("walker_phases", "f8", MOST_WALKERS),
    ("walkers", "f4", (MOST_WALKERS, 3)),
    ("queue", "f4", (QUEUE_TICKS, 2)),
)
"""One robot's changing state: its true pose and velocity; a lower bound on its clearance; the
velocity that its wheels turn for; its odometry; its true pose at the last scan; the walkers
around it (x, y, radius); and the commands that are on their way to its wheels."""


def draw_robot_params(robot: Robot, count: int, rng: Generator, randomise: bool = True) -> Array:
    """`count` ROBOT_PARAMS records from the ranges in the robot file, or all nominal."""

    def spread(half_width: float) -> Array:
        return rng.uniform(-half_width, half_width, count) * randomise

    limits, dynamics, lidar, by = robot.limits, robot.dynamics, robot.lidar, robot.randomise
    half_length, half_width, radius = robot.footprint.rounded_box
    size, mismatch = 1 + spread(by.wheel_size), spread(by.wheel_mismatch) / 2
    lag = np.maximum(dynamics.lag + spread(by.lag), 1e-3)
    values = {
        "half_length": half_length,
        "half_width": half_width,
        "radius": radius,
        "offset": robot.footprint.offset,
        "outer_radius": robot.footprint.outer_radius,
        "top_speed": limits.speed,
        "top_turn_rate": limits.turn_rate,
        "top_wheel_speed": robot.top_wheel_speed,
        "acceleration": limits.acceleration * (1 + spread(by.acceleration)),
        "turn_acceleration": limits.turn_acceleration * (1 + spread(by.acceleration)),
        "lag_gain": 1 - math.e ** (-TICK / lag),
        "delay_ticks": np.round(np.maximum(dynamics.delay + spread(by.delay), 0) / TICK),
        "track": robot.drive.effective_track,
        "true_track": robot.drive.effective_track * dynamics.track_scale * (1 + spread(by.track)),
        "left_scale": dynamics.wheel_scale[0] * (size + mismatch),
        "right_scale": dynamics.wheel_scale[1] * (size - mismatch),
        "grip": 1 - np.maximum(dynamics.slip + spread(by.slip), 0),
        "skid": np.maximum(dynamics.skid + spread(by.skid), 0),
        "half_wheelbase": (robot.drive.wheelbase or 0.0) / 2,
        "drift": spread(by.odometry_drift),
        "gyro": robot.gyro,
        "lidar_x": lidar.x,
        "lidar_y": lidar.y,
        "lidar_yaw_error": spread(by.lidar_yaw),
        "range_min": lidar.range_min,
        "range_noise": lidar.noise * (1 + spread(by.lidar_noise)),
        "dropout": np.maximum(lidar.dropout + spread(by.lidar_dropout), 0),
        "scan_period": np.maximum(1 / (lidar.rate * (1 + spread(by.lidar_rate))), TICK),
    }
    robot_params = np.zeros(count, ROBOT_PARAMS)
    for name, value in values.items():
        robot_params[name] = value
    return robot_params
