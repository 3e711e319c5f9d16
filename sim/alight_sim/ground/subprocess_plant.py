"""Plants whose engine runs in a Python of its own."""

import json
import os
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight.geometry import Pose
from alight_sim.ground.wheeled import Rolled, Spins, WheeledSimulator

_WORKERS = Path(__file__).with_name("workers")
_CLOSING_SECONDS, _LAST_LINES = 5.0, 12


class Worker:
    """The process of one of `workers`. It ends with this one, however that ends."""

    def __init__(
        self, name: str, python: Sequence[str], environment: Mapping[str, str], patience: float
    ) -> None:
        """`python` is the command that runs a script, and `patience` the most seconds to wait for
        an answer. The first `call` builds the engine."""
        self._name = name
        self._link, theirs = socket.socketpair()
        self._link.settimeout(patience)
        self._answers = self._link.makefile("rb")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            # In a session of its own, so that Ctrl-C reaches only this process.
            self._process = subprocess.Popen(
                [*python, str(_WORKERS), name, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                env=environment,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            self._link.sendall(json.dumps([method, *arguments]).encode() + b"\n")
            answer = json.loads(self._answers.readline())
        except TimeoutError:
            answer = {"refusal": f"{self._name} no longer answers"}
        except (OSError, ValueError):
            answer = {"refusal": f"{self._name} has ended"}
        if "refusal" not in answer:
            return answer["result"]
        self._end()
        self._log.seek(0)
        said = self._log.read().decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
        self.close()
        raise AlightError("\n  ".join([answer["refusal"] + ". It said:" * bool(said), *said]))

    def close(self) -> None:
        self._end()
        self._log.close()

    def _end(self) -> None:
        self._answers.close()
        self._link.close()
        if self._process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_CLOSING_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()


class SubprocessSimulator(WheeledSimulator):
    """Its worker's `Engine` has `put`, `put_walkers`, `roll` and `close`, with the arguments of the
    methods here. A subclass starts the worker, and casts the rays."""

    _worker: Worker

    def close(self) -> None:
        self._worker.close()

    def _put(self, pose: Pose) -> None:
        self._worker.call("put", [float(each) for each in pose])

    def _put_walkers(self, positions: list[list[float]]) -> None:
        self._worker.call("put_walkers", positions)

    def _roll(self, before: Spins, after: Spins) -> Rolled:
        pose, (left, right), touched = self._worker.call("roll", before, after)
        return Rolled(Pose(*pose), (left, right), touched)
