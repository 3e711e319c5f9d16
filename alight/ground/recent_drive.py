"""The last while of a ground robot's recording, as a log of bounded size."""

from collections import deque
from functools import partial

from alight.ground.logs import DriveLog, Gathered
from alight.logs.bags import Logged
from alight.recording.reader import RecordedStep

_TOPICS = ("odom", "scan", "cmd_vel")
_IDLE_SECONDS = 3.0
"""After so long without a command, a robot has come to rest, and tells nothing more."""
_BREAK_SECONDS = 2.0


class RecentDrive:
    """Its time stands still while the robot is idle, so a long wait pushes nothing out. Steps are
    decoded only when the log is asked for, so that catching up with a long recording is quick."""

    def __init__(self, seconds: float) -> None:
        self.seconds = 0.0
        """Of the whole recording."""
        self._window, self._gathered = seconds, Gathered()
        self._unread: deque[tuple[float, RecordedStep]] = deque()
        self._last: RecordedStep | None = None
        self._time = self._idle = 0.0

    def add(self, step: RecordedStep) -> None:
        last, self._last = self._last, step
        passed = step.time - last.time if last and last.part == step.part else -1.0
        is_break = not 0 <= passed < _BREAK_SECONDS
        self.seconds += 0.0 if is_break else passed
        was_idle = self._idle > _IDLE_SECONDS
        self._idle = 0.0 if any(step.status.get("command") or ()) else self._idle + max(passed, 0)
        if self._idle > _IDLE_SECONDS:
            return
        # The robot may have been carried meanwhile, and a gap in the log keeps the two apart.
        self._time += _BREAK_SECONDS if is_break or was_idle else passed
        entries = {topic: step.entries[topic] for topic in _TOPICS if topic in step.entries}
        self._unread.append((self._time, RecordedStep(step.part, step.time, {}, entries)))
        while self._unread[0][0] < self._time - self._window:
            self._unread.popleft()

    def log(self) -> DriveLog:
        while self._unread:
            time, step = self._unread.popleft()
            for topic in step.entries:
                self._gathered.add(
                    topic, Logged(topic, time, step.time, partial(step.message, topic))
                )
        self._gathered.forget_before(self._time - self._window)
        return self._gathered.log("the recording", {}, is_stepped=True)
