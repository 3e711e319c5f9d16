"""Starting a system without `ros2 launch`."""

import ctypes
import json
import logging
import os
import signal
import subprocess
import sys
import time
from importlib.metadata import entry_points
from typing import IO

import yaml

from alight.errors import WRONG_INPUT_STATUS, missing_extra
from alight.util.signals import ctrl_c_held_back, stop_event
from alight_ros.discovery import has_rclpy
from alight_ros.systems.system import NodeDescription, System

_PATIENCE = 10.0
_PR_SET_PDEATHSIG = 1
_log = logging.getLogger(__name__)


class RunningSystem:
    """A context in which the system's nodes run, each as a child process."""

    def __init__(self, system: System, log: IO[bytes] | None = None) -> None:
        if not has_rclpy():
            raise missing_extra("rclpy")
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._system, self._log = system, log
        self._statuses: dict[str, int] = {}

    def __enter__(self) -> "RunningSystem":
        # A robot must not drive on when what started it has been killed.
        prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        with ctrl_c_held_back():
            for node in self._system.nodes:
                self.processes[node.name] = subprocess.Popen(
                    self._command(node),
                    env={**os.environ, **self._system.environment},
                    stdin=subprocess.DEVNULL,
                    stdout=self._log,
                    stderr=self._log,
                    preexec_fn=prctl and (lambda: prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM))),
                )
        return self

    def __exit__(self, *exception: object) -> None:
        # Pilots go before the plant, so that their last commands to stop are heard.
        pilots = [name for name in self.processes if name.startswith("pilot")]
        self._stop(pilots)
        self._stop([name for name in self.processes if name not in pilots])

    def _stop(self, names: list[str]) -> None:
        for name in names:
            self.processes[name].terminate()
            self.processes[name].send_signal(signal.SIGCONT)  # It may be suspended.
        for name in names:
            process = self.processes[name]
            try:
                process.wait(_PATIENCE)
            except subprocess.TimeoutExpired:
                _log.warning("%s did not stop, and was killed", name)
                process.kill()
                process.wait()

    def exit_status(self) -> int | None:
        """None while the system goes on."""
        for name, process in self.processes.items():
            if name not in self._statuses and (status := process.poll()) is not None:
                self._statuses[name] = status
                if status not in (0, WRONG_INPUT_STATUS):
                    _log.warning("%s died with status %d", name, status)
        if not self._system.has_ended(self._statuses):
            return None
        statuses = self._statuses.values()
        return WRONG_INPUT_STATUS if WRONG_INPUT_STATUS in statuses else int(any(statuses))

    def _command(self, node: NodeDescription) -> list[str]:
        # By its module, since the installation's scripts need not be on the PATH.
        (script,) = entry_points(group="console_scripts", name=node.executable)
        command = [sys.executable, "-m", script.module, "--ros-args"]
        command += ["-r", f"__ns:={self._system.namespace}"]
        command += ["-r", f"__node:={node.renaming}"] if node.renaming else []
        for topic, other in self._system.remappings.items():
            command += ["-r", f"{topic}:={other}"]
        for name, value in self._system.parameters_of(node).items():
            command += ["-p", f"{name}:={_as_yaml(value)}"]
        return command


def _as_yaml(value: object) -> str:
    """JSON leaves some control characters as they are, and YAML forbids them."""
    if not isinstance(value, str):
        return json.dumps(value)
    return yaml.dump(value, default_style='"', allow_unicode=True, width=sys.maxsize).strip()


def run_system(system: System) -> int:
    """Until it ends, or a signal comes. Returns the exit status."""
    stopping = stop_event()
    with RunningSystem(system) as running:
        while not stopping.is_set():
            if (status := running.exit_status()) is not None:
                return status
            time.sleep(0.1)
    return 0
