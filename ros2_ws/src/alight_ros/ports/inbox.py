"""The readings that have come since a pilot's last step, and when the next is due. This needs no
ROS. Times are in seconds on the monotonic clock."""

import math
from typing import Any

from alight.core.messages import Message, stamp_of
from alight.core.topics import Topic
from alight.piloting import Step
from alight_policies.runtime.behaviour import Behaviour

_AWAITED_SECONDS = 0.2  # A step waits for the readings of each robot that was heard so recently.
_SILENT_AFTER = 1.0


class Inbox:
    """It calls for a step when the last of the topics `readings` has come for each robot, at most
    once a period, and by the timer if some are missing."""

    def __init__(self, behaviour: Behaviour, is_lockstep: bool) -> None:
        self.behaviour, self.is_lockstep = behaviour, is_lockstep
        self.poll_seconds = behaviour.period / 4
        self._topics, self._last_topic = behaviour.topics, behaviour.topics.readings[-1]
        self._news: dict[tuple[Topic, int], Any] = {}
        self._endings: dict[tuple[Topic, int], Any] = {}
        self._heard_at = [-math.inf] * len(self._topics.names)
        self._stamps: dict[int, float] = {}
        self._taken_at, self._answered, self._interval = -math.inf, math.nan, math.inf

    def put(self, now: float, topic: Topic, robot: int, value: Any) -> None:
        key = topic, robot
        self._endings.pop(key, None)
        # An event that has already ended is reported first, and its end in the next step.
        has_ended = topic.is_event and self._news.get(key) and not value
        (self._endings if has_ended else self._news)[key] = value
        if topic is self._last_topic:
            self._interval, self._heard_at[robot] = now - self._heard_at[robot], now

    def take(self, now: float, stamp: float) -> Any:
        """The family's readings."""
        news, self._news, self._endings = self._news, self._endings, {}
        self._taken_at = now
        return self._topics.join_readings(news, stamp)

    def is_heard(self, robot: int, now: float) -> bool:
        return now - self._heard_at[robot] < _SILENT_AFTER

    def calls_for_step(self, now: float, topic: Topic) -> bool:
        """In real time, after a message on that topic."""
        # Readings may come a little early, so that steps keep in time with them.
        slack = min(self.behaviour.period / 4, self._interval / 2)
        if topic is not self._last_topic or now - self._taken_at < self.behaviour.period - slack:
            return False
        return all(
            (topic, robot) in self._news or now - heard_at > _AWAITED_SECONDS
            for robot, heard_at in enumerate(self._heard_at)
        )

    def is_overdue(self, now: float, last: Step[Any] | None) -> bool:
        """In real time, every `poll_seconds`."""
        return bool(now - self._taken_at >= 1.5 * self.behaviour.period)

    def completes_step(self, topic: Topic, robot: int, message: Message) -> bool:
        """In lockstep: whether each robot's readings of one stamp have now come."""
        if topic is not self._last_topic:
            return False
        self._stamps[robot] = stamp = stamp_of(message)
        if is_complete := sum(x == stamp for x in self._stamps.values()) == len(self._heard_at):
            self._stamps.clear()
        return is_complete

    def drop_if_repeated(self, stamp: float) -> bool:
        """In lockstep, a plant repeats the readings of a step until it has an answer."""
        is_repeated, self._answered = stamp == self._answered, stamp
        if is_repeated:
            self._news = {}
        return is_repeated
