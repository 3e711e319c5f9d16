"""A ground robot's commands, odometry, scans and goals, from a bag."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from alight.core import messages
from alight.core.messages import Message
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.logged_frames import LoggedFrames, planar, sound
from alight.ground.logged_topics import TYPES, parts_in
from alight.ground.mount import Mount
from alight.logs.bags import Bag, Logged
from alight.logs.clocks import as_late_as, rising, taken_at
from alight.logs.transforms import LoggedTransforms
from alight.readings import Scan
from alight.recording.bag import is_recording

_SECONDS_BETWEEN_SCANS = 0.09


@dataclass(frozen=True)
class DriveLog:
    """Times are seconds from the log's start. What the log lacks is empty."""

    name: str
    commands: Array
    """(n, 3): time, forward speed, turn rate."""
    odometry: Array
    """(n, 4): time, x, y, and a yaw that does not wrap."""
    fixes: Array
    """(n, 4): the same in a localiser's map, from `pose` or else from TF."""
    scans: list[Scan]
    """At most some ten a second."""
    velocities: Array = field(default_factory=lambda: np.empty((0, 3)))
    """(n, 3): as the commands, by odometry's messages."""
    goals: list[tuple[float, str, float, float]] = field(default_factory=list)
    """Time, frame, x and y."""
    mount: Mount | None = None
    """The lidar's, by TF."""
    topics: Mapping[str, str] = field(default_factory=dict)
    """Where each part came from."""
    scan_times: Array = field(default_factory=lambda: np.empty(0))
    """Of every scan, also of those that `scans` leaves out."""
    period: float = 0.0
    """Of the pilot's steps, if it is a recording, which holds at most one scan of each."""

    def odometry_at(self, times: Array) -> Array:
        """(n, 3)."""
        return poses_at(self.odometry, times)


def poses_at(track: Array, times: Array) -> Array:
    """(n, 3), between the rows (m, 4) of time, x, y and unwrapped yaw."""
    return np.column_stack([np.interp(times, track[:, 0], track[:, axis]) for axis in (1, 2, 3)])


def read_drive(
    source: Path | Bag,
    given: Mapping[str, str],
    needs: Collection[str] = ("odom", "scan", "cmd_vel"),
) -> DriveLog:
    """`given` names the topic of any part. Of those that it `needs`, none may be missing, and none
    is guessed among several topics."""
    bag = source if isinstance(source, Bag) else Bag(source)
    parts, gathered = parts_in(bag, given, needs), Gathered()
    names = {topic: name for name, topic in parts.items()}
    for each in bag.messages(names):
        gathered.add(names[each.topic], each)
    log = gathered.log(str(bag.path), parts, is_stepped=is_recording(bag.files[0]))
    lengths = {"odom": len(log.odometry), "scan": len(log.scans), "cmd_vel": len(log.commands)}
    for name in (each for each in needs if lengths[each] < 2):
        if name in parts:
            raise AlightError(
                f"{bag.path} holds next to no sound messages of {parts[name]}. Record for a "
                f"minute or two{', with angles in radians' * (name == 'scan')}"
            )
        raise AlightError(f"{bag.path} has no {name}, of type {TYPES[name][0]}. Record that too")
    return log


class Gathered:
    """The messages of a drive, each under the name of its part."""

    def __init__(self) -> None:
        self._rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in TYPES}
        self._scans: list[Scan] = []
        self._scan_times: list[float] = []
        self._goals: list[tuple[float, str, float, float]] = []
        self._transforms, self._scan_frame, self._child = LoggedTransforms(), "", ""

    def add(self, name: str, logged: Logged) -> None:
        rows, times = self._rows[name], (logged.time, logged.raw_time)
        if name in ("tf", "tf_static"):
            self._transforms.add(logged, is_static=name == "tf_static")
        elif name == "cmd_vel":
            rows.append((logged.time, *messages.command_of(logged.read())[:2]))
        elif name == "goal_pose":
            place = (message := logged.read()).pose.position
            self._goals.append((logged.time, _frame_of(message), place.x, place.y))
        elif name == "pose":
            fix = messages.fix_of(logged.read())
            rows.append((fix.stamp, *times, *fix.pose))
        elif name == "odom":
            read = messages.odometry_of(message := logged.read())
            rows.append((read.stamp, *times, *read.position, *read.orientation, *read.velocity[:2]))
            self._child = message.child_frame_id.lstrip("/")
        elif not rows or logged.time - rows[-1][1] >= _SECONDS_BETWEEN_SCANS:
            frame, scan = _frame_of(message := logged.read()), messages.scan_of(message)
            # Two lidars may share a topic.
            if _has_beams(scan) and (not rows or frame == self._scan_frame):
                self._scans.append(scan)
                self._scan_frame = frame
                rows.append((scan.stamp, *times))
        if name == "scan":
            self._scan_times.append(logged.time)

    def forget_before(self, time: float) -> None:
        """Commands, odometry and scans."""
        for name, column in ("cmd_vel", 0), ("odom", 1), ("scan", 1):
            self._rows[name] = [row for row in self._rows[name] if row[column] >= time]
        self._scans = self._scans[len(self._scans) - len(self._rows["scan"]) :]
        self._scan_times = [each for each in self._scan_times if each >= time]

    def log(self, name: str, topics: Mapping[str, str], is_stepped: bool) -> DriveLog:
        rows, frames = self._rows, LoggedFrames(self._transforms, self._scan_frame, self._child)
        stamps = taken_at(*np.reshape(rows["scan"], (-1, 3)).T)
        kept = zip(self._scans, stamps.tolist(), rising(stamps), strict=True)
        states = np.reshape(rows["odom"], (-1, 12))
        poses = planar(states[:, :10], frames.base_in(self._child))
        if len(poses) < 2 and len(poses := frames.odometry()):
            topics = {**topics, "odom": topics["tf"]}
        odometry, fixes = _track(poses), _track(sound(rows["pose"], 6))
        if not len(fixes) and len(odometry):
            fixes = _corrected(odometry, _track(frames.corrections()))
        commands = sound(rows["cmd_vel"], 3)
        return DriveLog(
            name,
            as_late_as(commands, taken_at(*poses[:, :3].T), poses[:, 1]),
            odometry,
            fixes,
            [replace(scan, stamp=stamp) for scan, stamp, is_new in kept if is_new],
            sound(states[:, [1, 10, 11]], 3),
            self._goals,
            frames.mount(),
            topics,
            stamps if len(stamps) == len(self._scan_times) else np.array(self._scan_times),
            float(np.median(np.diff(commands[:, 0]))) if is_stepped and len(commands) > 1 else 0.0,
        )


def _frame_of(message: Message) -> str:
    return str(message.header.frame_id).lstrip("/")


def _has_beams(scan: Scan) -> bool:
    """Its angles may be unset, or in degrees."""
    return 0 < abs(scan.angle_increment) * len(scan.ranges) < 2 * math.tau


def _track(table: Array) -> Array:
    """From rows (n, 6) of stamp, time, raw time and pose."""
    times = taken_at(*table[:, :3].T)
    return np.column_stack([times, table[:, 3:5], np.unwrap(table[:, 5])])[rising(times)]


def _corrected(odometry: Array, corrections: Array) -> Array:
    """The track (n, 4) in the map, at the times of a track of map_from_odom."""
    times, x, y, yaws = corrections.T
    poses = poses_at(odometry, times)
    places = x + 1j * y + np.exp(1j * yaws) * (poses[:, :2] @ (1, 1j))
    return np.column_stack([times, places.real, places.imag, yaws + poses[:, 2]])
