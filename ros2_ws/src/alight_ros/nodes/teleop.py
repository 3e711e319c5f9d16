"""Driving by keyboard, in a terminal."""

import json
import math
import os
import re
import select
import sys
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from std_srvs.srv import Trigger

from alight.core.messages import BOOL, STRING, Message
from alight.core.status import GROUP, read_status
from alight.errors import AlightError
from alight.piloting import COLLISION_MARK
from alight.readings import STOP, Command
from alight_ros.base_clock import BaseClock
from alight_ros.interlock import ambiguity
from alight_ros.running import ros_session
from alight_ros.topics import CommandPublisher, Publisher, subscribe

HELP = """\
  q w e    hold to drive (arrows too); that takes over from the policy
  a s d    where the robot can, r and f: up and down; j and l: left and right
  Enter    start, or hand back to the policy        Space   stop
  x        emergency stop                           c       mark a collision
  !        cut the motors: what flies falls         Ctrl-C  quit
"""
_AXIS_KEYS = ("wqe", "s"), ("aq", "de"), ("j", "l"), ("r", "f")
"""By field of Command: the keys for more and for less. A pilot ignores axes that it lacks."""
_STOPPING = " x!"
_ARROWS = {"A": "w", "B": "s", "C": "d", "D": "a"}
# A terminal tells of presses, not releases: a key counts as held until its next repeat is overdue.
_FIRST_REPEAT, _LATER_REPEAT = 0.5, 0.15
_PERIOD, _REPEAT = 0.05, 0.25
_LATEST_CUT = 10.0  # Seconds. Any later, and nobody expects a drone to fall.
_SETTLING = 0.15  # Seconds for a last message to arrive before `start` does.


class _Insistent:
    """A Trigger that is called until it answers. DDS drops a call to a service that it has yet to
    discover."""

    def __init__(self, node: Node, service: str, most_seconds: float = math.inf) -> None:
        self._client, self._most_seconds = node.create_client(Trigger, service), most_seconds
        self._until = self._called_at = -math.inf

    def ask(self, now: float) -> None:
        self._until, self._called_at = now + self._most_seconds, -math.inf

    def withdraw(self) -> None:
        self._until = -math.inf

    def repeat(self, now: float) -> bool:
        """Returns whether it called."""
        is_due = now < self._until and now - self._called_at >= _REPEAT
        if is_called := is_due and self._client.service_is_ready():
            self._called_at = now
            self._client.call_async(Trigger.Request()).add_done_callback(lambda _: self.withdraw())
        return bool(is_called)


class TeleopNode(Node):
    def __init__(self, namespace: str, speed: float, turn_rate: float) -> None:
        super().__init__("teleop", namespace=namespace)
        self.line = "waiting for the pilot"
        self._fastest = Command(speed, turn_rate, speed, speed)
        self._commands = CommandPublisher(self, "cmd_vel_teleop", stamped="auto")
        self._base_clock = BaseClock.of_odometry(self)  # It may be remapped to a base.
        self._estop, self._mark = Publisher(self, BOOL, "estop"), Publisher(self, STRING, "mark")
        self._start, self._stop = self.create_client(Trigger, "start"), _Insistent(self, "stop")
        self._emergency = _Insistent(self, "emergency", _LATEST_CUT)
        self._command, self._held_until = STOP, 0.0
        self._start_at: float | None = None
        self._holds_estop, self._refusal = False, ""
        subscribe(self, STRING, "status", self._on_status)

    def press(self, key: str) -> None:
        now = time.monotonic()
        if key not in _STOPPING and ambiguity(self):
            return
        if any(signs := [(key in more) - (key in less) for more, less in _AXIS_KEYS]):
            command = Command(*(a * b for a, b in zip(signs, self._fastest, strict=True)))
            self._held_until = now + (_LATER_REPEAT if command == self._command else _FIRST_REPEAT)
            self._command, self._start_at = command, None
        elif key in "\r\n":
            if self._holds_estop:  # Never someone else's.
                self._estop.publish({"data": False})
            self._held_until, self._start_at, self._holds_estop = 0.0, now + _SETTLING, False
            self._stop.withdraw()
            self._emergency.withdraw()
        elif key in _STOPPING:
            self._held_until, self._start_at = 0.0, None
            self._stop.ask(now)  # Nothing confirms `estop` itself.
            if key != " ":
                self._holds_estop = True
                self._estop.publish({"data": True})
            if key == "!":
                self._emergency.ask(now)
        elif key == "c":
            self._mark.publish({"data": COLLISION_MARK})

    def stream(self) -> None:
        """Sends the held command, and one zero when it is let go."""
        now = time.monotonic()
        self._emergency.repeat(now)
        if self._stop.repeat(now) and self._holds_estop:
            self._estop.publish({"data": True})
        if self._command != STOP:
            self._command = self._command if now < self._held_until else STOP
            self._commands.publish(self._command, self._base_clock.now())
        if self._start_at is not None and now >= self._start_at:
            self._start_at = None
            self._start.call_async(Trigger.Request()).add_done_callback(self._on_answer)

    def let_go(self) -> None:
        self._held_until, self._start_at = 0.0, None
        self.stream()

    def _on_answer(self, future: Any) -> None:
        answer = future.result()
        self._refusal = "" if answer.success else f" (start refused: {answer.message})"

    def _on_status(self, message: Message) -> None:
        try:
            status = read_status(json.loads(message.data) | {GROUP: None})[""]
            line = f"{status.driver.upper():9}{status.reason}{self._refusal}"
        except (ValueError, KeyError, TypeError, AttributeError):
            line = "`status` is not an alight pilot's"
        self.line = ambiguity(self) or "".join(filter(str.isprintable, line))


def _keys(text: str) -> Iterator[str]:
    """Arrows become letters; the letters of other escape sequences must not drive the robot."""
    for match in re.finditer(r"\x1b[\[O][0-9;]*(.)|(.)", text, re.DOTALL):
        if key := _ARROWS.get(match[1]) or match[2]:
            yield key.lower()


def teleoperate(
    namespace: str, speed: float, turn_rate: float, ros_arguments: Sequence[str]
) -> None:
    if not sys.stdin.isatty():
        raise AlightError("teleop reads keys from a terminal, and this is none. Run it in one")
    keyboard = sys.stdin.fileno()
    with ros_session(False, ["teleop", *ros_arguments]) as stopping, ExitStack() as stack:
        stack.callback(termios.tcsetattr, keyboard, termios.TCSADRAIN, termios.tcgetattr(keyboard))
        tty.setcbreak(keyboard)
        node, executor = TeleopNode(namespace, speed, turn_rate), SingleThreadedExecutor()
        executor.add_node(node)
        print(HELP)
        shown, streamed_at = "", 0.0
        while not stopping.is_set():
            executor.spin_once(timeout_sec=0.01)
            if select.select([keyboard], [], [], 0)[0]:
                for key in _keys(os.read(keyboard, 256).decode(errors="ignore")):
                    node.press(key)
                streamed_at = 0.0
            if time.monotonic() - streamed_at >= _PERIOD:
                streamed_at = time.monotonic()
                node.stream()
            if node.line != shown:
                shown = node.line
                print(f"\r\x1b[K{shown}", end="", flush=True)
        node.let_go()
        print()
