"""From estimates to findings, and to the keys of a robot file."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from alight.geometry import GRAVITY
from alight.robots.quadrotor import LONGEST_RADIO_DELAY, Quadrotor
from alight_sim.fitting import SIGMAS
from alight_sim.quadrotor.identification.estimates import Estimate, mean_of

Estimates = Mapping[str, Sequence[Estimate]]
_STREAMING_SECONDS = 0.015  # Whatever the radio, a command waits about so long for its turn.
_WEAKEST, _LEAST_LIFT = 0.72, 1.15  # A weaker drone could not hover in the simulator.
_SHARED = "delay", "tilt", "controller_lag", "rated_lift", "position_noise", "velocity_noise"
_WIND = "wind_x", "wind_y"


def _stated(robot: Quadrotor) -> dict[str, tuple[float, float, float, str]]:
    """By name: the file's value, the least and greatest that it allows, and what to say."""
    spread, sensors, lift = robot.randomise, robot.sensors, robot.thrust_to_weight
    weakest, strongest = spread.thrust_to_weight
    waiting = _STREAMING_SECONDS / max(delay := robot.radio.delay, 1e-3)

    def row(value: float, factors: Sequence[float], text: str) -> tuple[float, float, float, str]:
        return value, value * factors[0], max(value, 1e-3) * factors[1], text

    return {
        "delay": row(
            delay,
            (spread.radio_delay[0] - waiting, spread.radio_delay[1] + waiting),
            "commands take {:.2f} s to arrive, not {:.2f} s",
        ),
        "tilt": row(
            robot.limits.tilt, (0.9, 1.1), "it tilts by at most {:.2f} rad, not {:.2f} rad"
        ),
        "controller_lag": row(
            robot.controller.lag, (0.85, 1.1), "its speed lags commands by {:.2f} s, not {:.2f} s"
        ),
        "strength": row(
            1.0,
            (weakest * (1 - robot.battery.sag), strongest),
            "it climbs as if it had {:.0%} of the thrust in its file",
        ),
        "rated_lift": row(
            lift, (0.95, 1.05), "its motors lift {:.1f} times its weight, not {:.1f} times"
        ),
        "motor_lag": row(
            robot.motors.lag, spread.motor_lag, "its motors lag by {:.2f} s, not {:.2f} s"
        ),
        "drag_per_mass": row(
            robot.air.drag_per_mass, spread.drag, "its drag is {:.2f} /s, not {:.2f} /s"
        ),
        "position_noise": row(
            sensors.position_noise, (0, 2), "its position jitters by {:.3f} m, not {:.3f} m"
        ),
        "velocity_noise": row(
            sensors.velocity_noise, (0, 2), "its velocity jitters by {:.2f} m/s, not {:.2f} m/s"
        ),
    }


def findings_of(robot: Quadrotor, estimates: Estimates, known: Collection[str]) -> dict[str, str]:
    """By name, of each value that lies beyond the file's range by more than its errors could
    explain. One that is `known` to lie beyond stays until its estimate is back within."""
    findings = {}
    for name, (stated, low, high, text) in _stated(robot).items():
        each, sigmas = estimates.get(name, ()), SIGMAS * (name not in known)
        # Drones that err apart may show together what none shows alone.
        each = [mean_of(each), *(() if name in _SHARED else each)] if each else []
        beyond = [x.value for x in each if max(low - x.value, x.value - high) > sigmas * x.error]
        if beyond:
            findings[name] = text.format(beyond[0], stated)
    if _WIND[0] in estimates:
        (x,), (y,) = (estimates[name] for name in _WIND)
        beyond_stated = math.dist((x.value, y.value), robot.air.wind) - robot.randomise.wind
        # A false finding costs most on a sound robot, which it has retrained for nothing.
        if beyond_stated > SIGMAS / (1 + bool(findings)) * x.error * (_WIND[0] not in known):
            speed, bearing = math.hypot(x.value, y.value), math.atan2(y.value, x.value)
            way = f", towards {round(math.degrees(bearing))} degrees from the map's x" * (
                speed > 0.3
            )
            findings[_WIND[0]] = f"the wind blows at {speed:.1f} m/s{way}"
    return findings


def changes_of(robot: Quadrotor, estimates: Estimates, names: Collection[str]) -> dict[str, Any]:
    """For the values of those names. Each range covers every drone, and its errors."""
    changes: dict[str, dict[str, Any]] = defaultdict(dict, randomise={})
    values = {name: mean_of(estimates[name]).value for name in names}
    force, lightest = robot.mass / 4, _LEAST_LIFT * GRAVITY
    # A log is of one day and one battery, so each range keeps a least width.
    for name, path, unit, limits, spread, least in (
        ("delay", "radio.delay", 1, (0, LONGEST_RADIO_DELAY), "radio_delay", 0.2),
        ("tilt", "limits.tilt", 1, (0.05, 1), "", 0),
        ("controller_lag", "controller.lag", 1, (0.2, 1), "", 0),
        ("thrust_per_mass", "motors.thrust", force, (0, math.inf), "thrust_to_weight", 0.05),
        ("rated_lift", "motors.thrust", force * GRAVITY, (force * lightest, 100), "", 0),
        ("motor_lag", "motors.lag", 1, (0, 0.5), "motor_lag", 0.2),
        ("drag_per_mass", "air.drag_per_mass", 1, (0, 5), "drag", 0.2),
        ("vertical_drag_per_mass", "air.vertical_drag_per_mass", 1, (0, 5), "", 0),
        ("position_noise", "sensors.position_noise", 1, (0, 1), "", 0),
        ("velocity_noise", "sensors.velocity_noise", 1, (0, 1), "", 0),
    ):
        if name in values:
            section, key = path.split(".")
            changes[section][key] = _rounded(np.clip(unit * values[name], *limits))
            if spread:
                changes["randomise"][spread] = _factors(estimates[name], values[name], least)
    if "strength" in values:
        lift = changes.get("motors", {}).get("thrust", robot.motors.thrust) / force / GRAVITY
        factors = _factors(estimates["strength"], 1 - robot.battery.sag / 2, 0)
        weakest = max(_WEAKEST, _LEAST_LIFT / lift)
        changes["randomise"]["thrust_to_weight"] = [_rounded(max(x, weakest)) for x in factors]
    if _WIND[0] in values:
        x, y = (estimates[name][0] for name in _WIND)
        changes["air"]["wind"] = np.clip((x.value, y.value), -10, 10).round(2).tolist()
        changes["randomise"]["wind"] = _rounded(
            min(max(robot.randomise.wind, SIGMAS * x.error), 10)
        )
    return dict(changes)


def _factors(estimates: Sequence[Estimate], nominal: float, least: float) -> list[float]:
    values, mean = np.array(estimates)[:, 0], mean_of(estimates)
    # The scatter of several drones holds their errors already.
    reach, nominal = SIGMAS * mean.error, max(nominal, 1e-3)
    low, high = min(values.min(), mean.value - reach), max(values.max(), mean.value + reach)
    low, high = min(low, mean.value / (1 + least)), max(high, mean.value * (1 + least))
    return [_rounded(np.clip(each / nominal, 0.25, 4)) for each in (low, high)]


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
