"""Requests to stop, each repeated until it is confirmed. Times are by the monotonic clock."""

import math
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Protocol

from alight.core.status import Status
from alight_cli.console.requests import Stop
from alight_policies.runtime.takeover import ESTOPPED

REPEAT_SECONDS = 0.25
OVERTAKEN = "it was started anew after that request to stop, which therefore was not obeyed"
_CLOCK_SLACK = 0.5  # By so much a page may think its press earlier, or `status` tell a start late.
_REMEMBERED, _SHOWN = 4096, 32
_OF_ANOTHER_RUN = "the system has restarted since, so it was stopped, and no motors were cut"
Kind = Literal["stop", "estop", "cut"]
Task = tuple[Kind, str]
"""What is to be done, and to which robot."""


class Services(Protocol):
    def call(self, robot: str, service: str, on_answer: Callable[[bool, str], None]) -> bool:
        """Returns whether the service is there. `on_answer` gets its success and message."""

    def set_estop(self, is_held: bool) -> None: ...


@dataclass
class _Pending:
    """A task that nobody has confirmed yet."""

    pressed: float
    sent_at: float = -math.inf


class Stops:
    """A request is taken once, however often and by whichever way it comes. One that comes late
    leaves the robot as it would be had it come at once: it does not undo a start that followed it.

    Each robot's own pilot is asked, so that a silent one holds up no other.
    """

    def __init__(self, names: Sequence[str], services: Services, can_cut: bool) -> None:
        self.run = secrets.token_hex(8)
        """It tells this console from earlier ones."""
        self.holds_estop: bool | None = None
        """None if only an earlier console may have pressed it."""
        self._names, self._services, self._can_cut = tuple(names), services, can_cut
        self._pending: dict[Task, _Pending] = {}
        self._awaited: dict[str, set[Task]] = {}
        self._remarks: dict[str, str] = {}
        """By the `id` of each request that has been taken; the last to be asked for is last."""
        self._started: dict[str, bool] = {}
        self._restarted_at = dict.fromkeys(names, -math.inf)
        self._lifted_at = self._held_at = -math.inf

    def robots(self, robot: str) -> tuple[str, ...]:
        """A name that is no robot's means all: a stop is never refused."""
        return (robot,) if robot in self._names else self._names

    def is_stopping(self, robot: str) -> bool:
        return any(("stop", name) in self._pending for name in self.robots(robot))

    def parts(self) -> dict[str, Any]:
        """For the pages. `settled` has the last requests that need no more repeating, by their
        `id`, each with what its page is to be told."""
        last = list(self._remarks)[-_SHOWN:]
        done = {key: self._remarks[key] for key in last if key not in self._awaited}
        return {"holds_estop": self.holds_estop, "unconfirmed": [*self._pending], "settled": done}

    def take(self, now: float, request: Stop) -> set[Task]:
        """Returns what is done about it: nothing, unless it is new and is obeyed."""
        if request.id in self._remarks:
            self._remarks[request.id] = self._remarks.pop(request.id)
            return set()
        is_of_this_run = request.run in ("", self.run)
        told = request.pressed if is_of_this_run else None
        pressed = now if told is None else min(told, now)
        names = self.robots("" if request.do == "estop" else request.robot)
        kinds: list[Kind] = ["stop" if request.do == "cut" else request.do]
        remark = ""
        if request.do == "cut" and not is_of_this_run:
            remark = _OF_ANOTHER_RUN
        elif request.do == "cut" and self._can_cut and request.robot in ("", *names):
            kinds.insert(0, "cut")
        tasks = {(x, name) for x in kinds for name in names}
        tasks = {each for each in tasks if not self._is_overtaken(each, pressed)}
        for task in sorted(tasks):
            earlier = self._pending.get(task, _Pending(pressed))
            self._pending[task] = _Pending(max(pressed, earlier.pressed))
        if tasks and request.do == "estop":
            self.holds_estop, self._held_at = True, -math.inf
        if request.id:
            self._note(request.id, tasks, remark if tasks else OVERTAKEN)
        self._send(now)
        return tasks

    def lift(self, now: float) -> None:
        """A pilot that has not heard of the emergency stop never will, and is stopped instead."""
        self.holds_estop, self._lifted_at = False, now
        for name in self._names:
            if (pending := self._pending.pop(("estop", name), None)) is not None:
                self._pending.setdefault(("stop", name), _Pending(pending.pressed))
        for tasks in self._awaited.values():
            tasks |= {("stop", name) for kind, name in tasks if kind == "estop"}
        self._services.set_estop(False)

    def give_way(self, robot: str) -> None:
        """To a start: no motors are to be cut after it."""
        for name in self.robots(robot):
            self._pending.pop(("cut", name), None)

    def watch(self, now: float, statuses: Mapping[str, Status]) -> None:
        """Call it often, with the newest status of each robot whose pilot is not silent."""
        for name in self._names:
            self._follow(now, name, statuses.get(name))
        held = {("estop", name) for name, status in statuses.items() if status.reason == ESTOPPED}
        for task, pending in list(self._pending.items()):
            if task in held or self._is_overtaken(task, pending.pressed):
                del self._pending[task]
        self._send(now, is_unheeded=any(("estop", name) not in held for name in self._names))
        still = {key: tasks & self._pending.keys() for key, tasks in self._awaited.items()}
        self._awaited = {key: tasks for key, tasks in still.items() if tasks}

    def _note(self, key: str, tasks: set[Task], remark: str) -> None:
        self._remarks[key], self._awaited[key] = remark, tasks
        if len(self._remarks) > _REMEMBERED:
            del self._remarks[oldest := next(iter(self._remarks))]
            self._awaited.pop(oldest, None)

    def _follow(self, now: float, name: str, status: Status | None) -> None:
        """A pilot's first start may be `autostart`, which is nobody's answer to a stop."""
        if status is None or status.counts is None:  # Another node speaks for a silent pilot.
            self._started.pop(name, None)
        elif status.started:
            if self._started.get(name) is False:
                self._restarted_at[name] = now
            self._started[name] = True
        elif name in self._started:
            self._started[name] = False

    def _is_overtaken(self, task: Task, pressed: float) -> bool:
        kind, name = task
        is_lifted = kind != "estop" or self._lifted_at > pressed + _CLOCK_SLACK
        return is_lifted and self._restarted_at[name] > pressed + _CLOCK_SLACK

    def _send(self, now: float, is_unheeded: bool = True) -> None:
        if self.holds_estop and is_unheeded and now - self._held_at >= REPEAT_SECONDS:
            self._held_at = now
            self._services.set_estop(True)
        for (kind, name), pending in list(self._pending.items()):
            if kind != "estop" and now - pending.sent_at >= REPEAT_SECONDS:
                on_answer = partial(self._hear_answer, (kind, name), pending)
                if self._services.call(name, "emergency" if kind == "cut" else kind, on_answer):
                    pending.sent_at = now

    def _hear_answer(self, task: Task, pending: _Pending, success: bool, message: str) -> None:
        """Only the answer confirms a stop: a pilot that stands may be about to start by itself.
        A plant that cannot reach its robot goes on trying, and says what will happen."""
        if self._pending.get(task) is not pending or not (success or task[0] == "cut"):
            return
        del self._pending[task]
        for key, tasks in self._awaited.items():
            if task in tasks and not success:
                self._remarks[key] = message
