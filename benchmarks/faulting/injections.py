"""Ways to make a running system go wrong. Each is a context, and mends what it can at its end."""

import math
import os
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node

from alight.core import messages
from alight.core.messages import JOY, TWIST_STAMPED, Message
from alight.readings import Command
from alight_hardware.emulators.faults import Faults
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.sessions import LARGEST_FILE
from alight_policies.runtime.versions import Versions
from alight_ros.topics import Publisher
from faulting.rig import Rig
from faulting.watching import paced

Injection = Callable[[Any], AbstractContextManager[object]]
"""Takes the rig."""
DAMAGES = "truncated", "corrupt", "oversized", "mismatched"
_HOUR = 3600


@contextmanager
def killed(name: str, rig: Rig) -> Iterator[None]:
    rig.send_signal(name, signal.SIGKILL)
    yield


@contextmanager
def suspended(name: str, rig: Rig) -> Iterator[None]:
    rig.send_signal(name, signal.SIGSTOP)
    try:
        yield
    finally:
        rig.send_signal(name, signal.SIGCONT)


@contextmanager
def restarted(name: str, rig: Rig) -> Iterator[None]:
    """Once the robot is a metre from where it will be put back."""
    rig.watcher.spin(60, rig.has_left_its_start)
    rig.send_signal(name, signal.SIGKILL)
    rig.await_end_of(name)
    rig.revive()
    yield


def spoiled(spoil: Callable[[Message, Message], Message | None], *topics: str) -> Injection:
    """`spoil` takes the last message before the fault, and the one that has come."""

    @contextmanager
    def injection(rig: Rig) -> Iterator[None]:
        rig.watcher.spoilers = {topic: partial(spoil, rig.watcher.last[topic]) for topic in topics}
        yield
        rig.watcher.spoilers = {}

    return injection


def lost(before: Message, message: Message) -> None:
    return None


def frozen(before: Message, message: Message) -> Message:
    return before


def stamped_anew(before: Message, message: Message) -> Message:
    before.header = message.header
    return before


def not_finite(before: Message, message: Message) -> Message:
    if hasattr(message, "ranges"):
        message.ranges = [math.nan] * len(message.ranges)
    for each in getattr(message, "transforms", ()):
        each.translation.x = math.nan
    if hasattr(message, "pose"):
        getattr(message.pose, "pose", message.pose).position.x = math.nan
    return message


def time_jump(sign: int, *topics: str) -> Injection:
    """By an hour. Time jumps again, the other way, as the fault ends."""

    def spoil(message: Message) -> Message:
        (message.clock if hasattr(message, "clock") else message.header.stamp).sec += _HOUR
        return message

    @contextmanager
    def injection(rig: Rig) -> Iterator[None]:
        ahead = dict.fromkeys(topics, spoil)
        if sign < 0:  # Simulated time begins at zero, so it must first get ahead.
            rig.watcher.spoilers = ahead
            rig.watcher.spin(0.5)
        rig.watcher.spoilers = ahead if sign > 0 else {}
        yield
        rig.watcher.spoilers = {}

    return injection


@contextmanager
def markers_swapped(rig: Rig) -> Iterator[None]:
    one, two, last = "cf0/mocap", "cf1/mocap", rig.watcher.last
    rig.watcher.spoilers = {one: lambda _: last[two], two: lambda _: last[one]}
    yield
    rig.watcher.spoilers = {}


@contextmanager
def unplugged(rig: Any) -> Iterator[None]:
    rig.bench.faults = Faults(unplug_every=1e-6, unplug_for=1e9)
    yield
    rig.bench.faults = Faults()


@contextmanager
def _streaming(rig: Rig, type_name: str, topic: str, fields: messages.Fields) -> Iterator[Any]:
    """From a node of its own, at 20 Hz. Yields the publisher."""
    node = Node("stranger", namespace=rig.watcher.get_namespace())
    publisher = Publisher(node, type_name, topic)
    rig.watcher.chores.append(chore := paced(0.05, lambda: publisher.publish(fields)))
    try:
        yield publisher
    finally:
        rig.watcher.chores.remove(chore)
        node.destroy_node()


@contextmanager
def gamepad_lost(rig: Rig) -> Iterator[None]:
    """With the dead-man button down, and the stick pushed."""
    axes, buttons = [0.0] * 8, [0] * 11
    axes[0], axes[1], buttons[4] = 0.7, 0.7, 1
    with _streaming(rig, JOY, f"{rig.prefix}joy", {"axes": axes, "buttons": buttons}):
        if not rig.watcher.spin(10, lambda: rig.driver == "operator"):
            raise TimeoutError("the gamepad did not take over")
        rig.watcher.spin(0.5)
    yield


@contextmanager
def second_publisher(rig: Rig) -> Iterator[None]:
    """From when the plant hears it until the pilot has given way: after that, the robot would obey
    the other sender, as it must."""
    fields, topic = messages.stamped_twist_fields(Command(0.0, 0.3), 0.0), f"{rig.prefix}cmd_vel"
    with ExitStack() as sending:
        publisher = sending.enter_context(_streaming(rig, TWIST_STAMPED, topic, fields))
        rig.watcher.spin(10, lambda: publisher.is_heard)

        def give_way() -> None:
            # Not by its driver, which is also "stopped" between two goals.
            if not rig.status["started"]:
                sending.close()

        rig.watcher.chores.append(give_way)
        yield
        rig.watcher.chores.remove(give_way)


@contextmanager
def second_publisher_at_goal(rig: Rig) -> Iterator[None]:
    """While the pilot pauses, and is about to drive on."""
    if not rig.watcher.spin(60, lambda: rig.status["reason"] == "goal reached"):
        raise TimeoutError("the robot reached no goal")
    with second_publisher(rig):
        yield


@contextmanager
def disk_full(rig: Rig) -> Iterator[None]:
    """The rig's recording must be on a `small_disk`."""
    filler = rig.recording / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        os.posix_fallocate(file.fileno(), 0, _free_bytes(rig.recording) - (1 << 16))
        file.seek(0, os.SEEK_END)
        while file.write(bytes(4096)):
            pass
    yield
    filler.unlink()


def _free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


@contextmanager
def small_disk(folder: Path) -> Iterator[bool]:
    """Mounts one on the folder, which needs root. Yields whether it could."""
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=512m", "tmpfs", str(folder)]
    is_mounted = subprocess.run(command, capture_output=True).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def write_damaged(path: Path, damage: str, shipped: str) -> None:
    content = load_policy(shipped).content
    middle = len(content) // 2
    other = load_policy("nav-jackal" if shipped != "nav-jackal" else "nav-turtlebot3").content
    partial_path = path.with_suffix(".partial")
    partial_path.write_bytes(
        {
            "truncated": content[:middle],
            "corrupt": content[: middle // 2] + b"\x42" * 4096 + content[middle // 2 + 4096 :],
            "oversized": content,
            "mismatched": other,
        }[damage]
    )
    if damage == "oversized":
        os.truncate(partial_path, LARGEST_FILE + 1)
    partial_path.replace(path)


@contextmanager
def bad_update(damage: str, rig: Rig) -> Iterator[None]:
    versions = Versions(rig.recording)
    path = versions.path(versions.numbers()[-1] + 1)
    write_damaged(path, damage, "swarm-velocity" if rig.prefix else "nav-turtlebot3")
    yield
    path.unlink(missing_ok=True)
