"""Recording a pilot's steps without ever making it wait."""

import logging
import os
import queue
import threading
import time
import uuid
from itertools import chain
from pathlib import Path

from alight.core import messages
from alight.core.transforms import TF_MESSAGE
from alight.errors import NO_ROOM, AlightError
from alight.recording import bag, cdr
from alight.recording.mcap_file import Entry
from alight.recording.steps import Messages
from alight.recording.tf import static_transforms
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task
from alight.util.files import make_folder

_FLUSH_SECONDS = 0.25
_MOST_WAITING_STEPS = 20_000

_log = logging.getLogger(__name__)

Step = tuple[float, Messages]


class Recorder:
    """Adds a run to a recording's folder. A thread does the writing. While the disk is full, steps
    wait in memory; if it fails or falls far behind, they are dropped. `problem` tells of either."""

    def __init__(self, folder: Path, robot: AnyRobot, task: Task) -> None:
        self.folder = make_folder(folder)
        self._loss, self._is_held_up = "", False
        if bag.holds_foreign_bag(folder):
            raise AlightError(f"{folder} holds another tool's bag. Record into another folder")
        self._lock = bag.lock(folder)
        self._about = about = {
            "id": uuid.uuid4().hex,  # First, so that the first bytes tell a file from any other.
            "format": str(bag.FORMAT),
            "robot": robot.model_dump_json(),
            "task": task.name,
            "task_settings": task.settings.model_dump_json(),
        }
        try:
            self._file = bag.BagFileWriter(bag.next_file(folder), {bag.METADATA_NAME: about})
            bag.write_metadata(folder)
        except OSError as error:
            os.close(self._lock)
            way_out = "Make room on that disk" if error.errno in NO_ROOM else "Give another folder"
            raise AlightError(
                f"cannot record into {folder}: {error.strerror}. {way_out}"
            ) from error
        cdr.definition(messages.STRING)  # Loads the message types now, and not while driving.
        self._mounts, self._has_mounts = static_transforms(robot), False
        self._steps: queue.Queue[Step | threading.Event | None] = queue.Queue(_MOST_WAITING_STEPS)
        self._thread = threading.Thread(target=self._write_until_closed, daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        full = f"the disk of {self.folder} is full: make room before the pilot ends"
        return self._loss or (full if self._is_held_up else "")

    def record(self, stamp: float, step: Messages) -> None:
        """`step` is a generator, so that its messages too are made by the writing thread."""
        try:
            self._steps.put_nowait((stamp, step))
        except queue.Full:
            self._loss = "the disk is too slow: steps were dropped"

    def catch_up(self) -> None:
        """Waits until all is written, for where time can wait."""
        self._steps.put(written := threading.Event())
        written.wait()

    def close(self) -> None:
        self._steps.put(None)
        self._thread.join()
        os.close(self._lock)

    def _write_until_closed(self) -> None:
        is_open = True
        try:
            while is_open := self._write_for(_FLUSH_SECONDS):
                self._flush()
            self._file.finish()
            self._is_held_up = False
            bag.write_metadata(self.folder)
        except Exception as error:  # Whatever it is, the robot drives on and `close` returns.
            self._loss = f"recording into {self.folder} has stopped: {error}"
            _log.error(self.problem)
            while is_open and (step := self._steps.get()) is not None:
                if isinstance(step, threading.Event):
                    step.set()

    def _flush(self) -> None:
        was_held_up, self._is_held_up = self._is_held_up, not self._file.flush()
        if self._is_held_up and not was_held_up:
            _log.warning(self.problem)

    def _write_for(self, seconds: float) -> bool:
        """Returns whether more may come."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            try:
                step = self._steps.get(timeout=left)
            except queue.Empty:
                break
            if step is None:
                return False
            if isinstance(step, threading.Event):
                try:
                    self._flush()
                finally:
                    step.set()
                continue
            self._write(*step)
        return True

    def _write(self, stamp: float, step: Messages) -> None:
        if self._file.is_long:  # Between two steps, and so no file is without one.
            self._about |= {"id": uuid.uuid4().hex, "continues": self._about["id"]}
            self._file.split(bag.next_file(self.folder), {bag.METADATA_NAME: self._about})
            self._has_mounts = False
        if self._mounts and not self._has_mounts:  # A viewer may be given any one of the files.
            step = chain([("tf_static", TF_MESSAGE, {"transforms": self._mounts})], step)
        self._has_mounts, nanoseconds = True, round(stamp * 1e9)
        for topic, type_name, fields in step:
            data = cdr.serialise(type_name, fields)
            self._file.write(Entry(f"/{topic}", type_name, nanoseconds, data))
