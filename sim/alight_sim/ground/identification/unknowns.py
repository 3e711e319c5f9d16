"""What is fitted of a ground robot, and how that goes into its file."""

import math
from typing import Any

from alight.plant import COMMAND_TIMEOUT
from alight.robots.ground import Robot
from alight_sim import fitting
from alight_sim.fitting import Unknown, Values

LONGEST_DELAY = 0.5
"""That a robot file holds."""
TOP_SPEEDS = ("speed", "reverse_speed", "turn_rate")
LIMITS = ("acceleration", "turn_acceleration", *TOP_SPEEDS)
TYRES = ("friction", "scrub", "pitching", "rolling", "gyration", "grain_cos", "grain_sin")
PLACE = ("lidar_x", "lidar_y")
_LIDAR = ("x", "y", "yaw", "noise", "dropout", "rate", "beams")
_KEYS = {name: ("dynamics", name) for name in ("delay", "lag", "skid", "track_scale")}
_KEYS |= {name: ("limits", name) for name in LIMITS}
_KEYS |= {f"lidar_{key}": ("lidar", key) for key in _LIDAR}
"""Where each value goes in a robot file."""


def stated_values(robot: Robot) -> Values:
    """By the robot's file. Besides its keys, there are:

    size, mismatch: the mean of the wheels' scales, and the left's less the right's over that.
    gain: the speeds that odometry settles at, over those commanded.
    braking: the limit of slowing down, over `acceleration`.
    hold: the seconds for which the base obeys a command that no other follows.
    body_delay: the seconds by which a gyroscope trails the wheels' odometry.
    scan_offset: the seconds from a scan's stamp to the middle of its sweep.
    slides: whether a skid-steer body moves by the TYRES' model, and not by `skid`.
    """
    values = {x: float(getattr(getattr(robot, part), key)) for x, (part, key) in _KEYS.items()}
    left, right = robot.dynamics.wheel_scale
    values["size"] = (left + right) / 2 * (1 - robot.dynamics.slip)
    values["mismatch"] = 2 * (left - right) / (left + right)
    values |= {"gain": 1.0, "braking": 1.0, "hold": COMMAND_TIMEOUT, "gyro": float(robot.gyro)}
    values |= {"body_delay": 0.0, "scan_offset": 0.0, "slides": 0.0, "friction": 1.0}
    gyration = robot.footprint.outer_radius**2 / 3
    values |= dict.fromkeys(("pitching", "rolling"), robot.drive.wheel_radius)
    return values | {"scrub": 1.0, "gyration": gyration, "grain_cos": 0.0, "grain_sin": 0.0}


def unknowns_of(stock: Values) -> dict[str, Unknown]:
    def share(name: str, low: float, high: float, vague: float) -> tuple[float, float, float]:
        return low, high, vague * max(stock[name], low, 0.05)

    def around(name: str, most: float, vague: float) -> tuple[float, float, float]:
        return stock[name] - most, stock[name] + most, vague

    ranges = {
        "delay": (0.0, 0.8, 0.06),  # If it and the lag cannot be told apart, the lag is held.
        "lag": (0.002, 0.5, 0.03),
        "acceleration": share("acceleration", 0.05, 50, 0.15),
        "turn_acceleration": share("turn_acceleration", 0.1, 100, 0.15),
        "speed": share("speed", 0.05, 5, 0.05),
        "reverse_speed": share("reverse_speed", 0.0, 5, 0.05),
        "turn_rate": share("turn_rate", 0.1, 12, 0.05),
        "gain": (0.2, 3.0, 0.03),
        "braking": (0.05, 20.0, 0.3),
        "size": (0.5, 3.0, 0.03),
        "mismatch": (-0.5, 0.5, 0.02),
        "track_scale": (0.5, 3.0, 0.05),
        "skid": (0.0, 0.2, 0.02),
        "friction": (0.1, 2.0, 0.2),
        "scrub": (0.2, 5.0, 0.3),
        "pitching": (0.0, 1.0, 0.05),
        "rolling": (0.0, 1.0, 0.1),
        "grain_cos": (-0.7, 0.7, 0.2),
        "grain_sin": (-0.7, 0.7, 0.2),
        "gyration": (stock["gyration"] / 4, stock["gyration"] * 4, stock["gyration"] / 3),
        "lidar_x": around("lidar_x", 1.0, 0.02),
        "lidar_y": around("lidar_y", 1.0, 0.02),
        "lidar_yaw": around("lidar_yaw", 4.0, 0.03),
        "body_delay": (-0.1, 0.2, 0.03),
        "scan_offset": (-0.6, 0.3, 0.05),
    }
    return {name: Unknown(stock[name], *each) for name, each in ranges.items()}


def wheel_scales(values: Values) -> list[float]:
    return [min(max(values["size"] * (1 + x * values["mismatch"]), 0.5), 3) for x in (0.5, -0.5)]


def as_filed(values: Values, errors: Values, stated: Values) -> Values:
    """The nearest that a robot file can hold. What has no error was not told, and is as stated."""
    filed = stated | {name: values[name] for name in errors if name in _KEYS}
    filed |= {name: values[name] for name in errors.keys() & {"size", "mismatch"}}
    filed["delay"] = min(filed["delay"], LONGEST_DELAY)
    if "braking" in errors:
        # The file has one limit for both, and the lesser is the safe one.
        weakest = values["acceleration"] * min(values["braking"], 1)
        filed["acceleration"] = max(min(weakest, filed["acceleration"]), 0.05)
    return filed | {"gyro": values["gyro"]}


def changes_of(robot: Robot, filed: Values, errors: Values) -> dict[str, Any]:
    """To the robot file, of those that have an error."""
    told = errors.keys() | ({"acceleration"} if "braking" in errors else set())
    changes: dict[str, Any] = {}
    exact = {"lidar_yaw": math.remainder(filed["lidar_yaw"], math.tau)}
    exact["lidar_beams"] = round(filed["lidar_beams"])
    for name, (section, key) in _KEYS.items():
        if name in told:
            changes.setdefault(section, {})[key] = exact.get(name, filed[name])
    if told & {"size", "mismatch"}:
        changes.setdefault("dynamics", {}).update(wheel_scale=wheel_scales(filed), slip=0.0)
    if filed["gyro"] != robot.gyro:
        changes["gyro"] = bool(filed["gyro"])
    return changes | {"randomise": _ranges(robot, filed, errors)}


def _ranges(robot: Robot, values: Values, errors: Values) -> Values:
    def relative(name: str) -> float:
        return errors.get(name, math.nan) / max(values[name], 1e-3)

    same = "delay", "lag", "skid", "lidar_yaw", "lidar_dropout"
    doubts = {name: errors.get(name, math.nan) for name in same}
    limits = [relative(name) for name in ("acceleration", "turn_acceleration")]
    told = [each for each in limits if math.isfinite(each)]
    doubts |= {
        # One that is not told keeps the whole range.
        "acceleration": max(
            told + [robot.randomise.acceleration / fitting.SIGMAS] * (len(told) < 2)
        ),
        "wheel_size": relative("size"),
        "wheel_mismatch": errors.get("mismatch", math.nan),
        "track": relative("track_scale"),
        "lidar_noise": relative("lidar_noise"),
    }
    # A log is of one floor and one charge of the battery, so half of each range is kept anyway.
    return {
        name: min(
            max(fitting.SIGMAS * doubt, getattr(robot.randomise, name) / 2),
            0.2 if name == "skid" else 0.5,
        )
        for name, doubt in doubts.items()
        if math.isfinite(doubt)
    }
