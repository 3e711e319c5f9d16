"""What the pilot and the learner say of themselves, and the policy's versions."""

import json
import math
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any

from rclpy.node import Node

from alight.core.messages import STRING, Message
from alight.core.status import GROUP, Status, read_status
from alight.errors import AlightError
from alight.util.paths import user_path
from alight_cli.console.metrics import RollingMetrics
from alight_policies.runtime.versions import Versions, account_of
from alight_ros.topics import stamp_now, subscribe

_SILENT_AFTER, _VERSIONS_SECONDS, _PROBLEM_SECONDS = 1.0, 2.0, 3.0
_NOT_A_PILOTS = (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError)


def _refuse(constant: str) -> None:
    raise ValueError(f"browsers read no {constant} in JSON")


class StatusMonitor:
    """Files are read and written on `background`."""

    def __init__(self, node: Node, recording: str, background: Executor) -> None:
        self._node, self._background, self._metrics = node, background, RollingMetrics()
        self._versions = Versions(user_path(recording)) if recording else None
        self._statuses: dict[str, Status] = {}
        self._learner: Any = None
        self._rows: list[dict[str, Any]] = []
        self._findings: list[str] = []
        self._listing: Future[None] | None = None
        self._heard_at = self._listed_at = -math.inf
        self._problems: dict[str, tuple[float, str]] = {}
        subscribe(node, STRING, "status", self._on_status, 100)
        subscribe(node, STRING, "learner_status", self._on_learner)
        subscribe(node, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", self._on_health)

    @property
    def statuses(self) -> dict[str, Status]:
        """By robot, and under no name that of a whole group. Empty while the pilot is silent."""
        return self._statuses if time.monotonic() - self._heard_at < _SILENT_AFTER else {}

    def has_operator(self, robot: str) -> bool:
        return (status := self.statuses.get(robot)) is not None and status.driver == "operator"

    def use(self, version: int, tell: Callable[[str], None]) -> None:
        if (versions := self._versions) is None:
            raise AlightError("there are no versions without finetune:=true")

        def choose() -> None:
            try:
                versions.choose(version)
                tell(f"version {version} takes over with the next goal")
            except (AlightError, OSError) as error:
                tell(str(error))
            self._listed_at = -math.inf

        self._background.submit(choose)

    def parts(self) -> dict[str, Any]:
        now, is_listing = time.monotonic(), self._listing and not self._listing.done()
        if now - self._listed_at > _VERSIONS_SECONDS and not is_listing:
            self._listed_at, self._listing = now, self._background.submit(self._list_versions)
        return {
            "recent": self._metrics.recent(),
            "totals": self._metrics.totals,
            "history": self._metrics.history,
            "statuses": {name: status.document() for name, status in self.statuses.items()},
            "versions": self._rows,
            "findings": self._findings,
            "learner": self._learner,
            "problems": [text for until, text in self._problems.values() if now < until],
        }

    def _list_versions(self) -> None:
        if (versions := self._versions) is None:
            return
        with suppress(AlightError):  # Until the pilot has put the first there.
            self._rows = [row | {"account": account_of(row)} for row in versions.describe()]
            self._findings = versions.findings()

    def _on_status(self, message: Message) -> None:
        with suppress(*_NOT_A_PILOTS):
            robots = read_status(document := json.loads(message.data, parse_constant=_refuse))
            self._metrics.hear(stamp_now(self._node), robots)
            self._statuses = read_status(document | {GROUP: None}) | robots
            self._heard_at = time.monotonic()

    def _on_learner(self, message: Message) -> None:
        with suppress(*_NOT_A_PILOTS):
            self._learner = dict(json.loads(message.data, parse_constant=_refuse))

    def _on_health(self, message: Message) -> None:
        for each in message.status:
            namespace, _, name = each.name.rpartition("/")
            if each.name.startswith("/") and (namespace or "/") == self._node.get_namespace():
                self._problems.pop(name, None)
                if each.level != each.OK:
                    self._problems[name] = time.monotonic() + _PROBLEM_SECONDS, each.message
