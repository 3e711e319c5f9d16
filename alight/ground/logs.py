"""A ground robot's commands, odometry and scans, from a bag."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST, TWIST_STAMPED
from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight.logs.bags import Bag
from alight.logs.clocks import as_late_as, rising, taken_at
from alight.readings import Scan

_TYPES = {name: [READING_TYPES[name]] for name in ("odom", "scan", "pose")}
_TYPES["cmd_vel"] = [TWIST, TWIST_STAMPED]
_SECONDS_BETWEEN_SCANS = 0.09


@dataclass(frozen=True)
class DriveLog:
    """Times are seconds from the log's start."""

    name: str
    commands: Array
    """(n, 3): time, forward speed, turn rate."""
    odometry: Array
    """(n, 4): time, x, y, and a yaw that does not wrap."""
    fixes: Array
    """(n, 4): the same of `pose`; there may be none."""
    scans: list[Scan]
    """At most some ten a second."""

    def odometry_at(self, times: Array) -> Array:
        """(n, 3)."""
        return poses_at(self.odometry, times)


def poses_at(track: Array, times: Array) -> Array:
    """(n, 3), between the rows (m, 4) of time, x, y and unwrapped yaw."""
    return np.column_stack([np.interp(times, track[:, 0], track[:, axis]) for axis in (1, 2, 3)])


def read_drive(path: Path, given: Mapping[str, str], needs_commands: bool = True) -> DriveLog:
    """`given` names the topic of any of cmd_vel, odom, scan and pose."""
    if unknown := sorted(given.keys() - _TYPES.keys()):
        raise AlightError(
            f"--use {unknown[0]} is no part of a drive: {suggest(unknown[0], _TYPES)}"
        )
    bag = Bag(path)
    # RViz's has the type of `pose`, and is one guess by hand.
    topics, parts = {x: y for x, y in bag.topics().items() if not x.endswith("/initialpose")}, {}
    for name in ("odom", "scan", "cmd_vel" if needs_commands else "pose"):
        if topic := bag.choose(topics, name, _TYPES[name], given):
            parts[topic] = name
        elif name != "pose":
            raise AlightError(f"{path} has no {name}, of type {_TYPES[name][0]}. Record that too")
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in _TYPES}
    scans: list[Scan] = []
    for each in bag.messages(parts):
        name, times = parts[each.topic], (each.time, each.raw_time)
        if name == "cmd_vel":
            rows[name].append((each.time, *messages.command_of(each.read())[:2]))
        elif name != "scan":
            read = (messages.odometry_of if name == "odom" else messages.fix_of)(each.read())
            rows[name].append((read.stamp, *times, *read.pose))
        elif not scans or each.time - rows[name][-1][1] >= _SECONDS_BETWEEN_SCANS:
            scans.append(messages.scan_of(each.read()))
            rows[name].append((scans[-1].stamp, *times))
    stamps = taken_at(*np.reshape(rows["scan"], (-1, 3)).T)
    kept = zip(scans, stamps.tolist(), rising(stamps), strict=True)
    odometry = _finite(rows["odom"], 6)
    log = DriveLog(
        str(path),
        as_late_as(_finite(rows["cmd_vel"], 3), taken_at(*odometry[:, :3].T), odometry[:, 1]),
        _track(rows["odom"]),
        _track(rows["pose"]),
        [replace(scan, stamp=stamp) for scan, stamp, is_new in kept if is_new],
    )
    if min(len(log.odometry), len(log.scans), len(log.commands) if needs_commands else 2) < 2:
        raise AlightError(f"{path} holds next to no sound messages. Record for a minute or two")
    return log


def _finite(rows: list[tuple[float, ...]], columns: int) -> Array:
    table = np.reshape(rows, (-1, columns))
    return np.asarray(table[np.isfinite(table).all(axis=1)])


def _track(rows: list[tuple[float, ...]]) -> Array:
    table = _finite(rows, 6)
    times = taken_at(*table[:, :3].T)
    return np.column_stack([times, table[:, 3:5], np.unwrap(table[:, 5])])[rising(times)]
