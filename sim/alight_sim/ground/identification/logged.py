"""Identification from a whole log, for `alight identify`."""

import math

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.logs import DriveLog
from alight.robots.ground import Robot
from alight.util.progress import tracked
from alight_sim import fitting
from alight_sim.fitting import Fit, Identified, Trace, Values
from alight_sim.ground.identification.comparison import Comparison
from alight_sim.ground.identification.disagreements import vetted
from alight_sim.ground.identification.lidar import lidar_values
from alight_sim.ground.identification.moves import Matcher, Moves
from alight_sim.ground.identification.odometry import without_repeats
from alight_sim.ground.identification.search import Search
from alight_sim.ground.identification.unknowns import (
    as_filed,
    changes_of,
    stated_values,
    wheel_scales,
)

_FEWEST_MOVES = 16
_NO_MORE_ASKED = "no command asked for more than it gives"
_REMEDIES = {
    "delay": "change speed abruptly, and often",
    "lag": "change speed abruptly, and often",
    "acceleration": f"{_NO_MORE_ASKED}: start and stop abruptly",
    "turn_acceleration": f"{_NO_MORE_ASKED}: begin and end turns abruptly",
    "speed": f"{_NO_MORE_ASKED}: ask for more, several times",
    "reverse_speed": f"{_NO_MORE_ASKED}: ask for more, several times",
    "turn_rate": f"{_NO_MORE_ASKED}: ask for more, several times",
    "wheel_radius_left": "drive ahead, and turn both ways",
    "wheel_radius_right": "drive ahead, and turn both ways",
    "track": "turn more",
    "lidar_x": "turn on the spot, both ways",
    "lidar_y": "turn on the spot, both ways",
    "lidar_yaw": "drive further ahead",
    "skid": "turn at speed",
    "lidar_noise": "the lidar saw too little of smooth surfaces",
    "lidar_dropout": "the lidar saw too little of smooth surfaces",
    "lidar_rate": "a recording holds one scan a step at most: use a bag of the lidar's own topic",
    "lidar_beams": "it holds no scans",
}


def identify_ground(log: DriveLog, robot: Robot, test: DriveLog | None = None) -> Identified:
    """Without a log to `test` on, a quarter of this one is held out."""
    learned, yaw = _compared(log := without_repeats(log), robot)
    tested = learned if test is None else _compared(without_repeats(test), robot)[0]
    is_held_out = fitting.is_held_out(fitting.stretches_of(tested.times)) | (test is not None)
    held_out = is_held_out[-3 * len(tested.moves.times) :: 3]
    if not held_out.any():
        raise AlightError(f"{log.name} is too short to hold any of it out. Drive for longer")
    stated = stated_values(robot)
    search = Search(learned, stated, ~is_held_out if test is None else None)
    values = search.settle(stated | {"lidar_yaw": yaw}, rounds=2)
    values = search.vary(values, tracked("fitting", search.variants(values).values()))
    found, warnings = vetted(learned, fitted := search.conclude(values))
    lidar, lidar_errors = lidar_values(log, robot.lidar)
    errors = found.errors | lidar_errors
    filed = as_filed(found.values | lidar, errors, stated)
    # These are of the log, and not of the robot.
    timing = {name: found.values[name] for name in ("hold", "scan_offset", "body_delay")}
    before, after = tested.predict(stated), tested.predict(filed | timing)
    parameters, shown = _shown(robot, filed, errors)
    refuted = _shown(robot, filed, fitted.errors)[1]
    untold = {x: "see the warning" if x in refuted else _REMEDIES[x] for x in parameters}
    return Identified(
        parameters,
        {name: fitting.stated(each) for name, each in shown.items()},
        {name: remedy for name, remedy in untold.items() if name not in shown},
        changes_of(robot, filed, errors),
        _error(tested.moves, held_out, before),
        _error(tested.moves, held_out, after),
        "mean metres by which commands alone misplace a point 1 m from the lidar after a move",
        _traces(tested.moves, held_out, before, after),
        warnings + _about_braking(found),
    )


def _compared(log: DriveLog, robot: Robot) -> tuple[Comparison, float]:
    """And roughly the lidar's yaw."""
    (matcher := Matcher(robot)).follow(log)
    if len(matcher.moves.times) >= _FEWEST_MOVES:
        comparison = Comparison(log, robot, matcher)
        if len(comparison.moves.times) >= _FEWEST_MOVES and comparison.is_moving.any():
            return comparison, matcher.rough_yaw
    raise AlightError(
        f"the scans of {log.name} show too little motion that agrees with its odometry. Drive for "
        "a minute or two among walls or furniture, and check lidar.upside_down in the robot file"
    )


def _shown(robot: Robot, values: Values, errors: Values) -> tuple[Values, Values]:
    """Values and errors, under the names and in the units that a user knows."""
    radius, track = robot.drive.wheel_radius, robot.drive.track
    sides = "wheel_radius_left", "wheel_radius_right"
    values = values | {x: radius * y for x, y in zip(sides, wheel_scales(values), strict=True)}
    values, errors = values | {"track": track * values["track_scale"]}, dict(errors)
    if "size" in errors:
        uneven = errors.get("mismatch", robot.randomise.wheel_mismatch) / 2
        errors |= dict.fromkeys(sides, radius * math.hypot(errors["size"], uneven))
    if "track_scale" in errors:
        errors["track"] = track * errors["track_scale"]
    names = [x for x in _REMEDIES if x != "skid" or robot.drive.kind == "skid_steer"]
    return {x: values[x] for x in names}, {x: errors[x] for x in names if x in errors}


def _about_braking(found: Fit) -> tuple[str, ...]:
    if "braking" not in found.errors:
        return ()
    return (
        f"it brakes {found.values['braking']:.2g} times as hard as it speeds up, and "
        "limits.acceleration is the lesser of the two",
    )


def _error(moves: Moves, chosen: Array, predicted: Array) -> float:
    """Metres, of a point a metre from the lidar in any direction, after a move. The worst tenth
    is left out, since no model of an empty floor foresees a bump."""
    errors = np.sort(np.linalg.norm((predicted - moves.poses)[chosen], axis=1))
    return float(errors[: math.ceil(0.9 * len(errors))].mean())


def _traces(moves: Moves, chosen: Array, before: Array, after: Array) -> list[Trace]:
    labels = "speed along the scan's x (m/s)", "along its y (m/s)", "turn rate (rad/s)"
    rates = [(each / np.diff(moves.times))[chosen] for each in (moves.poses, before, after)]
    times = moves.times[chosen].mean(axis=1)
    return [Trace(label, times, *(x[:, axis] for x in rates)) for axis, label in enumerate(labels)]
