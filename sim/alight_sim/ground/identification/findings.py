"""Where a fitted robot lies beyond the ranges of its file, in its owner's words."""

import math
from collections.abc import Iterator

from alight.robots.ground import Robot
from alight_sim import fitting
from alight_sim.fitting import Values
from alight_sim.ground.identification.unknowns import PLACE, stated_values

_TOP_SPEEDS = {
    "speed": "it goes no faster than {:.2g} m/s, and its file says {:.2g}",
    "reverse_speed": "it reverses no faster than {:.2g} m/s, and its file says {:.2g}",
    "turn_rate": "it turns no faster than {:.2g} rad/s, and its file says {:.2g}",
}
_FRACTIONS = {2: "half", 3: "a third", 4: "a quarter", 5: "a fifth"}


def beyond_ranges(robot: Robot, values: Values, errors: Values) -> set[str]:
    """The names of those that are, for sure. A range that is too narrow to matter is widened."""
    stated, by = stated_values(robot), robot.randomise
    ranges = {
        "delay": max(by.delay, 0.03),
        "lag": max(by.lag, 0.03),
        "acceleration": max(by.acceleration, 0.15) * stated["acceleration"],
        "turn_acceleration": max(by.acceleration, 0.15) * stated["turn_acceleration"],
        "size": max(by.wheel_size + by.slip * (values["size"] < stated["size"]), 0.02),
        "mismatch": max(by.wheel_mismatch, 0.015),
        "track_scale": max(by.track, 0.03) * stated["track_scale"],
        "skid": max(by.skid, 0.02),
        "lidar_yaw": max(by.lidar_yaw, 0.02),
        "lidar_noise": max(by.lidar_noise * stated["lidar_noise"], 0.01),
        "lidar_dropout": max(by.lidar_dropout, 0.03),
        "lidar_rate": max(by.lidar_rate, 0.1) * stated["lidar_rate"],
    }
    ranges |= dict.fromkeys(PLACE, 0.03) | {name: 0.05 * stated[name] for name in _TOP_SPEEDS}
    gaps = {name: values[name] - stated[name] for name in ranges}
    # A lidar that is better than its file needs no repair.
    gaps |= {name: max(gaps[name], 0) for name in ("lidar_noise", "lidar_dropout")}
    gaps["lidar_rate"] = min(gaps["lidar_rate"], 0)
    errors = errors | (
        {"acceleration": errors.get("acceleration", 0)} if "braking" in errors else {}
    )
    return {x for x in ranges if abs(gaps[x]) > ranges[x] + fitting.stated(errors.get(x, math.inf))}


def findings_of(robot: Robot, values: Values, names: set[str]) -> tuple[str, ...]:
    stated = stated_values(robot)
    said = dict(_of_the_drive(values, stated)) | dict(_of_the_lidar(values, stated))
    return tuple(words for name, words in said.items() if name in names)


def _of_the_drive(values: Values, stated: Values) -> Iterator[tuple[str, str]]:
    def ratio(name: str) -> float:
        return values[name] / stated[name]

    delays, lags = ((values[name], stated[name]) for name in ("delay", "lag"))
    yield "delay", "it obeys {:.2f} s late, and its file says {:.2f}".format(*delays)
    yield "lag", "its wheels take {:.2f} s to follow, and its file says {:.2f}".format(*lags)
    yield "acceleration", f"it brakes {_times(ratio('acceleration'))} as hard as its file says"
    turning = _times(ratio("turn_acceleration"))
    yield "turn_acceleration", f"it begins and ends turns {turning} as briskly as its file says"
    for name, words in _TOP_SPEEDS.items():
        yield name, words.format(values[name], stated[name])
    further = _more(ratio("size"), "further", "less far")
    yield "size", f"its wheels carry it {further} than its file says"
    uneven = values["mismatch"] - stated["mismatch"]
    side = "right" if uneven > 0 else "left"
    yield "mismatch", f"it pulls to the {side}, as if that wheel were {abs(uneven):.0%} smaller"
    yield (
        "track_scale",
        f"it turns {_more(1 / ratio('track_scale'), 'more', 'less')} than its file says",
    )
    yield (
        "skid",
        f"it skids {'more' if values['skid'] > stated['skid'] else 'less'} than its file says",
    )


def _of_the_lidar(values: Values, stated: Values) -> Iterator[tuple[str, str]]:
    turned = math.degrees(math.remainder(values["lidar_yaw"] - stated["lidar_yaw"], math.tau))
    side = "left" if turned > 0 else "right"
    yield "lidar_yaw", f"its lidar is turned {abs(turned):.0f} degrees to the {side}"
    for name, ways in zip(PLACE, (("back", "forward"), ("right", "left")), strict=True):
        moved = 100 * (values[name] - stated[name])
        yield (
            name,
            f"its lidar sits {abs(moved):.0f} cm further {ways[moved > 0]} than its file says",
        )
    yield "lidar_noise", f"its lidar's ranges scatter by {100 * values['lidar_noise']:.0f} cm"
    yield "lidar_dropout", f"its lidar loses {values['lidar_dropout']:.0%} of its beams"
    yield "lidar_rate", f"its lidar scans only {values['lidar_rate']:.2g} times a second"


def _times(ratio: float) -> str:
    if ratio > 1:
        return f"{ratio:.2g} times"
    is_near = abs(ratio * round(1 / ratio) - 1) < 0.07
    return _FRACTIONS.get(round(1 / ratio) * is_near, f"{ratio:.0%}")


def _more(ratio: float, more: str, less: str) -> str:
    return f"{abs(ratio - 1):.0%} {more if ratio > 1 else less}"
