"""Start and Lift, which must never undo a stop that came after them."""

import math
import time
from collections.abc import Callable
from functools import partial

from alight.errors import AlightError
from alight_cli.console.requests import Call, Stop
from alight_cli.console.server import Client
from alight_cli.console.stops import Services, Stops

_LONGEST_WAIT, _LATEST_ANSWER = 0.45, 2.0  # Seconds.


class Starts:
    """`is_heard` tells whether the pilot sends its status."""

    def __init__(
        self,
        stops: Stops,
        services: Services,
        is_heard: Callable[[], bool],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._stops, self._services, self._is_heard, self._clock = stops, services, is_heard, clock
        self._stopped: dict[str, tuple[float, Client | None]]
        self._stopped = dict.fromkeys(stops.robots(""), (-math.inf, None))
        """By robot: when the last request to stop came, and from whom."""
        self._waiting: dict[str, tuple[Client, Call]] = {}

    def note_stop(self, client: Client | None, request: Stop) -> None:
        for name in self._stops.robots("" if request.do == "estop" else request.robot):
            self._stopped[name] = self._clock(), client
            self._waiting.pop(name, None)
        self._waiting.pop("", None)

    def take_waiting(self) -> list[tuple[Client, Call]]:
        """To be obeyed anew, if they are not too old by now."""
        waiting, self._waiting = self._waiting, {}
        return list(waiting.values())

    def obey(self, client: Client, request: Call) -> None:
        robot = "" if request.do == "lift" else request.robot
        stops = (self._stopped[name] for name in self._stops.robots(robot))
        if any(at > request.seen and who is not client for at, who in stops):
            raise AlightError("it has just been stopped. If it is safe, press that again")
        hear_answer = partial(self._hear_answer, client, robot, now := self._clock())
        if request.do == "lift":
            self._stops.lift(now)
        elif self._is_heard() and self._stops.is_stopping(robot):
            # Two services keep no order between them.
            if now - request.seen > _LONGEST_WAIT:
                raise AlightError("a stop is not confirmed yet, so nothing was started")
            self._waiting[robot] = client, request
        elif self._is_heard() and self._services.call(robot, "start", hear_answer):
            self._stops.give_way(robot)
        else:
            raise AlightError("no pilot answers to start")

    def _hear_answer(
        self, client: Client, robot: str, asked_at: float, success: bool, message: str
    ) -> None:
        """A request cannot be called back, so one that may have come late is followed by a stop."""
        if not success:
            client.tell(f"start refused: {message}")
            return
        now = self._clock()
        if is_late := now - asked_at > _LATEST_ANSWER:
            client.tell("start reached the pilot too late, and was taken back")
        for name in self._stops.robots(robot):
            if is_late or self._stopped[name][0] > asked_at:
                self._stops.take(now, Stop(do="stop", robot=name))
