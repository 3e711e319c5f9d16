"""A running system whose nodes can be killed and started again, one by one."""

import json
import signal
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import psutil

from alight.core import messages
from alight.core.messages import STRING, TWIST_STAMPED, Message
from alight.errors import AlightError
from alight.recording.reader import RecordingReader
from alight.util.settings import validate
from alight_ros.systems.processes import RunningSystem
from alight_ros.systems.system import Arguments, System
from faulting.watching import Watcher, tapped

_LONGEST_START, _LONGEST_WRITE = 120.0, 3.0


class Halt(NamedTuple):
    seconds: float | None
    """From the fault until the robot stood for good; None if it did not."""
    is_unharmed: bool = True
    """A drone has not fallen, and is on the floor if it ought to be."""


class Rig(ABC):
    """Making one starts it. `stack` ends it."""

    family: ClassVar[str]
    prefix: ClassVar[str] = ""
    """Of the topics of the robot that is watched."""
    recorded: ClassVar[str] = ""
    """The folder of its steps, within the recording's."""
    period: ClassVar[float]
    """Of its pilot, in seconds."""

    def __init__(self, stack: ExitStack, folder: Path, seed: int) -> None:
        self.folder, self.seed, self._stack = folder, seed, stack
        self.recording, self.log = folder / "recording", folder / "log.txt"
        self.watcher = Watcher(f"/{folder.name}")
        stack.callback(self.watcher.close)
        self._log = stack.enter_context(self.log.open("ab"))
        self._reader = RecordingReader(self.recording / self.recorded)
        stack.callback(self._reader.close)
        self._systems: dict[str, System] = {}
        self._running: dict[str, RunningSystem] = {}
        self.steps = 0
        self._heard, self._recorded = set[int](), deque[int](maxlen=50_000)  # Their milliseconds.
        self._learner_has_spoken = False
        self.status: dict[str, Any] = {}
        """The watched robot's last."""
        self.watcher.hear(STRING, f"{self.prefix}status", self._on_status)
        self.watcher.hear(TWIST_STAMPED, f"{self.prefix}cmd_vel_policy", self._on_step)
        self.watcher.hear(STRING, "learner_status", self._on_learner)
        self.assemble()
        stack.callback(self._end_all)
        self.revive()

    @abstractmethod
    def assemble(self) -> None:
        """Adds its nodes."""

    @abstractmethod
    def is_moving(self) -> bool: ...

    @abstractmethod
    def halt(self, lands: bool) -> Halt:
        """Watches from now on."""

    def has_left_its_start(self) -> bool:
        return True

    def described(self, kind: type[Arguments], **given: Any) -> System:
        given |= {"namespace": self.watcher.get_namespace(), "stamped": True}
        return validate(kind, given | {"discovery": "localhost"}, "the rig").describe()

    def add(
        self, system: System, names: Iterable[str] = (), taps: Mapping[str, str] | None = None
    ) -> None:
        """Those of its nodes, or else all that are not there yet. `taps` has the type of each topic
        of theirs that is to pass through the watcher."""
        remappings = dict(system.remappings)
        for topic, type_name in (taps or {}).items():
            name, is_inward = remappings.get(topic, topic), "plant" in names and "cmd_vel" in topic
            self.watcher.tap(type_name, name, is_inward)
            remappings[topic] = tapped(name)
        for node in system.nodes:
            if node.name in names or not (names or node.name in self._systems):
                self._systems[node.name] = replace(system, nodes=(node,), remappings=remappings)

    @property
    def dead(self) -> list[str]:
        return [name for name in self._running if self._process(name).poll() is not None]

    @property
    def driver(self) -> str:
        return str(self.status.get("driver"))

    def send_signal(self, name: str, number: signal.Signals) -> None:
        self._process(name).send_signal(number)

    def await_end_of(self, name: str) -> None:
        self.watcher.spin(_LONGEST_START, lambda: name in self.dead)

    def revive(self) -> None:
        """Starts the nodes that do not run."""
        for name, system in self._systems.items():
            if name not in self._running or name in self.dead:
                self._running[name] = RunningSystem(system, self._log).__enter__()
                self._learner_has_spoken &= name != "learner"

    def set_off(self, needs_learner: bool = False) -> None:
        """Until the policy moves the robot. A learner takes longer to begin."""
        self.status = {}

        def is_under_way() -> bool:
            is_learning = self._learner_has_spoken or not needs_learner
            return is_learning and self.driver == "policy" and self.is_moving()

        for _ in range(round(2 * _LONGEST_START)):
            if self.watcher.spin(0.5, is_under_way):
                return
            if self.dead:
                break
            if self.driver == "stopped":
                self.watcher.call("start")
        raise AlightError(
            f"the robot does not set off, with status {self.status}. The log ends in:\n"
            + self.log_tail()
        )

    def lost_seconds(self) -> float:
        """Of the steps that the pilot has been heard to take since the last call, those that its
        recording lacks."""
        missing, self._heard = self._heard, set()
        for _ in range(round(_LONGEST_WRITE / 0.1)):
            self._recorded.extend(round(1000 * step.time) for step in self._reader.steps())
            if not (missing := missing.difference(self._recorded)):
                break
            self.watcher.spin(0.1)
        return len(missing) * self.period

    def resident_bytes(self) -> dict[str, int]:
        """By node, with its workers."""
        nodes = {name: psutil.Process(self._process(name).pid) for name in self._running}
        return {
            name: sum(each.memory_info().rss for each in (node, *node.children(recursive=True)))
            for name, node in nodes.items()
        }

    def log_tail(self) -> str:
        return self.log.read_text(errors="replace")[-2000:]

    def _process(self, name: str) -> Any:
        return self._running[name].processes[name]

    def _on_status(self, message: Message) -> None:
        self.status = json.loads(message.data)

    def _on_step(self, message: Message) -> None:
        self.steps += 1
        self._heard.add(round(1000 * messages.stamp_of(message)))

    def _on_learner(self, message: Message) -> None:
        self._learner_has_spoken = True

    def _end_all(self) -> None:
        """The watcher goes on meanwhile, since drivers wait for their devices."""
        for name in self._running:
            self.send_signal(name, signal.SIGTERM)
        self.watcher.spin(15, lambda: len(self.dead) == len(self._running))
        for each in self._running.values():
            each.__exit__(None, None, None)
