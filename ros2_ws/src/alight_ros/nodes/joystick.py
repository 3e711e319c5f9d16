"""A Linux joystick device as `joy` messages, for machines without ROS's joy node."""

import os
import select
import struct
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from rclpy.node import Node

from alight.core import messages
from alight.errors import AlightError
from alight_ros.interlock import ambiguity
from alight_ros.running import ros_session
from alight_ros.topics import Publisher, stamp_now

HELP = """\
  hold LB or L1, and push the left stick   drive; that takes over from the policy
  let go of it   hand back        Start or Options   start        B or circle   stop
"""
# From linux/joystick.h.
_EVENT = struct.Struct("IhBB")
_BUTTON, _AXIS, _INITIAL = 1, 2, 0x80
_PERIOD, _SHORTEST_PERIOD, _RETRY_SECONDS = 0.04, 0.015, 0.5


class Joystick:
    """The kernel begins with an event for each axis and button, which tells how many there are."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        self._values: dict[int, list[int]] = {_BUTTON: [], _AXIS: []}
        self._unread = b""

    def read(self, seconds: float) -> None:
        """Waits that long for news, and stops at a button's, so that no short press is lost. Raises
        OSError once the device is gone."""
        while select.select([self._descriptor], [], [], seconds)[0]:
            if not (data := os.read(self._descriptor, _EVENT.size - len(self._unread))):
                raise OSError
            self._unread += data
            if len(self._unread) == _EVENT.size:
                (_, value, kind, number), self._unread = _EVENT.unpack(self._unread), b""
                values = self._values.get(kind & ~_INITIAL, [])
                values.extend([0] * (number + 1 - len(values)))
                values[number] = value
                if kind == _BUTTON:
                    return
                seconds = 0.0

    def fields(self, stamp: float) -> messages.Fields:
        """With ROS's signs: left and up are positive."""
        axes = np.array(self._values[_AXIS], np.float32) / np.float32(-32767)
        buttons = self._values[_BUTTON]
        return {"header": messages.header(stamp, "joy"), "axes": axes, "buttons": buttons}

    def close(self) -> None:
        os.close(self._descriptor)


def publish_joystick(path: Path, namespace: str, ros_arguments: Sequence[str]) -> None:
    """A pad that drops out is silent until it is back, and so leaves the robot stopped."""
    try:
        joystick: Joystick | None = Joystick(path)
    except OSError as error:
        raise AlightError(
            f"cannot read gamepad {path}: {error.strerror}. Plug it in, or give its device"
        ) from error
    with ros_session(False, ["gamepad", *ros_arguments]) as stopping:
        node = Node("gamepad", namespace=namespace)
        joy = Publisher(node, messages.JOY, "joy")
        print(HELP, flush=True)
        while not stopping.is_set():
            with suppress(OSError), closing(joystick or Joystick(path)) as opened:
                print(f"reading {path}", flush=True)
                try:
                    while not stopping.is_set():
                        opened.read(_PERIOD)
                        if doubt := ambiguity(node):
                            node.get_logger().warning(doubt, throttle_duration_sec=10)
                        else:
                            joy.publish(opened.fields(stamp_now(node)))
                        stopping.wait(_SHORTEST_PERIOD)
                except OSError:
                    print(f"{path} is gone: waiting for it", flush=True)
            joystick = None
            stopping.wait(_RETRY_SECONDS)
