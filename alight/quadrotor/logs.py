"""Quadrotors' states and commands, from a bag or a table."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from alight.core import messages
from alight.core.messages import FLOATS, READING_TYPES, TWIST, TWIST_STAMPED, Message
from alight.errors import AlightError, suggest
from alight.geometry import GRAVITY, Array
from alight.logs import tables
from alight.logs.bags import Bag
from alight.logs.clocks import as_late_as, rising, taken_at
from alight.quadrotor.messages import values_of

Rows = Sequence[float] | Sequence[Sequence[float]]
_FULL_PWM = 65535
_HEADINGS = {
    "t": ("time", "timestamp"),
    **{f"p{axis}": (axis, f"stateestimate.{axis}") for axis in "xyz"},
    **{f"v{axis}": (f"stateestimate.v{axis}",) for axis in "xyz"},
    **{f"q{axis}": (f"stateestimate.q{axis}",) for axis in "xyzw"},
    **{f"m{n}": (f"motor_motor_m{n}", f"motor.m{n}", f"motor_m{n}") for n in range(1, 5)},
    **{f"acc_{axis}": (f"imu_acc_{axis}", f"acc.{axis}") for axis in "xyz"},
}
"""Each column's own name, and the others that it is known by: NanoBench's and cflib's."""
_TYPES = {
    "odom": [READING_TYPES["odom"]],
    "cmd_rotors": [FLOATS],
    "cmd_vel": [TWIST, TWIST_STAMPED],
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FlightLog:
    """Of one drone, in a frame whose z is up. Times are seconds from the log's start."""

    name: str
    times: Array
    heights: Array
    velocities: Array
    """(n, 3)."""
    orientations: Array
    """(n, 4): x, y, z, w."""
    motors: Array
    """(m, 5): time, and each motor's command as a share of the greatest. There may be none."""
    setpoints: Array
    """(m, 5): time, and the commanded forward, left and upward speed, and turn rate; or none."""
    is_pwm: bool = False
    """Thrust need not be in proportion to such a command."""
    is_odometry: bool = False
    """Then its velocities trail its attitudes by the robot's `sensors.delay`."""
    positions: Array | None = None
    """(n, 3), of odometry."""
    forces: Array | None = None
    """(n, 3) in m/s^2 along the body's axes, if an accelerometer was logged."""


def read_flights(path: Path, given: Mapping[str, str]) -> list[FlightLog]:
    """`given` names a table's columns, or a bag's topics."""
    is_table = path.suffix.lower() in tables.SUFFIXES and not path.is_dir()
    known = _HEADINGS if is_table else _TYPES
    if unknown := sorted(given.keys() - known.keys()):
        raise AlightError(f"--use {unknown[0]} is no part of {path}: {suggest(unknown[0], known)}")
    return [_from_table(path, given)] if is_table else _from_bag(Bag(path), given)


def _from_table(path: Path, given: Mapping[str, str]) -> FlightLog:
    table = tables.Table(path)

    def headings(names: Sequence[str], is_needed: bool = True) -> list[str]:
        """None, if they are not needed and none of them is there."""
        found = [_heading_of(table, name, given) for name in names]
        if not is_needed and not any(found) and given.keys().isdisjoint(names):
            return []
        for name, heading in zip(names, found, strict=True):
            if not heading:
                raise AlightError(
                    f"{path} has no column {given.get(name, name)}. Add --use {name}=HEADING: "
                    f"{suggest(given.get(name, name), table.columns)}"
                )
        return found

    speeds = headings(["vx", "vy", "vz"], is_needed=False)
    keys = headings(["t", "pz"]) + (speeds or headings(["px", "py", "pz"]))
    keys += headings(["qx", "qy", "qz", "qw"]) + headings(["m1", "m2", "m3", "m4"], is_needed=False)
    rows = _sound_rows(table, keys)
    if len(rows) < 10:
        raise AlightError(f"{path} has next to no whole rows. Give a log of a whole flight")
    times, motors = _in_seconds(rows[:, 0]), rows[:, 9:]
    velocities = rows[:, 2:5] if speeds else np.gradient(rows[:, 2:5], times, axis=0)
    is_pwm = bool(motors.max(initial=0) > 2)
    if is_pwm and not 5000 < motors.max() <= _FULL_PWM:
        raise AlightError(
            f"the motors in {path} reach {motors.max():g}. Give shares from 0 to 1, or a "
            f"Crazyflie's PWM up to {_FULL_PWM}"
        )
    none = np.empty((0, 5))
    shares = motors / (_FULL_PWM if is_pwm else 1)
    motors = np.column_stack([times, shares]) if motors.size else none
    logged = times, rows[:, 1], velocities, rows[:, 5:9], motors, none
    felt = [_heading_of(table, f"acc_{axis}", given) for axis in "xyz"]
    if not given.keys().isdisjoint(f"acc_{axis}" for axis in "xyz"):
        felt = headings([f"acc_{axis}" for axis in "xyz"])
    forces = _forces(table.read([keys[0], *felt])[1], rows[:, 0]) if all(felt) else None
    return FlightLog(str(path), *logged, is_pwm, forces=forces)


def _forces(rows: Array, times: Array) -> Array | None:
    """At those times, from rows of the time and readings in g or in m/s^2, which may have gaps."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(rows := rows[rising(rows[:, 0])]) < len(times) / 10:
        return None
    unit = GRAVITY if np.median(np.abs(rows[:, 3])) < GRAVITY / 3 else 1.0
    return unit * np.column_stack([np.interp(times, rows[:, 0], x) for x in rows.T[1:]])


def _heading_of(table: tables.Table, name: str, given: Mapping[str, str]) -> str:
    choices = [tables.key_of(given[name])] if name in given else [name, *_HEADINGS[name]]
    return next((each for each in choices if each in table.columns), "")


def _sound_rows(table: tables.Table, keys: Sequence[str]) -> Array:
    """(n, keys), with the time first and the attitude in 5 to 8. Whatever is left out is named."""
    lines, rows = table.read(keys)
    if not len(rows):
        return rows
    is_spoiled = ~np.isfinite(rows)
    for key, column in zip(keys, is_spoiled.T, strict=True):
        if 2 * column.sum() > len(rows):
            raise AlightError(
                f"{table.path}: {table.quote(lines[column.argmax()], key)}, which mostly holds no "
                "plain numbers. Save it with one in each row, such as -1234.5, and without "
                "separators of thousands"
            )
    is_whole = ~is_spoiled.any(axis=1)
    is_turned = is_whole & (np.abs(rows[:, 5:9]).sum(axis=1) > 0.5)
    is_sound = rising(np.where(is_turned, rows[:, 0], -np.inf))
    for left_out, cause, key in (
        (~is_whole, "a cell is no plain number", keys[int(is_spoiled.argmax()) % len(keys)]),
        (is_whole & ~is_turned, "the attitude is zero", keys[8]),
        (is_turned & ~is_sound, "the time does not advance", keys[0]),
    ):
        if left_out.any():
            count = f"{left_out.sum():,} of {len(rows):,}"
            cell = table.quote(lines[left_out.argmax()], key)
            _log.warning("%s: %s rows are left out, as %s: %s", table.path, count, cause, cell)
    return np.asarray(rows[is_sound])


def _in_seconds(times: Array) -> Array:
    """From seconds, milli-, micro- or nanoseconds: a flight is logged 2 to 2,000 times a second."""
    thousands = max(np.ceil(np.log10(np.median(np.diff(times)) / 0.5) / 3), 0)
    return np.asarray((times - times[0]) / 1000**thousands)


def _from_bag(bag: Bag, given: Mapping[str, str]) -> list[FlightLog]:
    topics = bag.topics()
    drones = [x for x, kind in topics.items() if kind in _TYPES["odom"] and x.endswith("/odom")]
    if "odom" in given or not drones:
        drones = list(filter(None, [bag.choose(topics, "odom", _TYPES["odom"], given)]))
    if not drones:
        raise AlightError(f"{bag.path} has no odom, of type {_TYPES['odom'][0]}. Record that too")
    parts = {}
    for odom in drones:
        parts[odom] = odom, "odom"
        for name in ("cmd_rotors", "cmd_vel"):
            topic: str | None = f"{odom.rpartition('/')[0]}/{name}"
            if name in given:
                topic = bag.choose(topics, name, _TYPES[name], given)
            if topic and topics.get(topic) in _TYPES[name]:
                parts[topic] = odom, name
    # Flat, since an hour of a swarm as tuples would take gigabytes.
    rows: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
    for each in bag.messages(parts):
        part, message = parts[each.topic], each.read()
        if part[1] == "odom":
            rows[part].extend(state_row(message, each.time, each.raw_time))
        elif part[1] == "cmd_vel":
            rows[part].extend((each.time, *values_of(messages.command_of(message))))
        elif len(message.data) == 4:
            rows[part].extend((each.time, *message.data))
    flights = (flight_of(f"{bag.path}: {x}", *(rows[x, name] for name in _TYPES)) for x in drones)
    return list(filter(None, flights))


def state_row(message: Message, time: float, raw_time: float) -> tuple[float, ...]:
    """Of an odometry message that was recorded at `time`, which was `raw_time` on its clock."""
    state = messages.odometry_of(message)
    return state.stamp, time, raw_time, *state.position, *state.linear, *state.orientation


def flight_of(name: str, odometry: Rows, motors: Rows, setpoints: Rows) -> FlightLog | None:
    """From rows that are flat or not: those of `state_row`, and commands as in FlightLog."""
    states = np.reshape(odometry, (-1, 13))
    states = states[np.isfinite(states).all(axis=1) & (np.abs(states[:, 9:]).sum(axis=1) > 0.5)]
    taken = taken_at(*states[:, :3].T)
    taken, states = taken[rising(taken)], states[rising(taken)]
    if len(states) < 2:
        return None
    velocities = Rotation.from_quat(states[:, 9:]).apply(states[:, 6:9])
    sent = (np.nan_to_num(np.reshape(each, (-1, 5))) for each in (motors, setpoints))
    thrusts, speeds = (as_late_as(each, taken, states[:, 1]) for each in sent)
    logged = taken, states[:, 5], velocities, states[:, 9:], thrusts, speeds
    return FlightLog(name, *logged, is_odometry=True, positions=states[:, 3:6])
