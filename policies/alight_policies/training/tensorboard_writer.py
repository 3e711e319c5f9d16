"""A run's figures, for TensorBoard. torch's writer would cost the start seconds."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from alight.util.files import make_folder


class TensorBoardWriter:
    """TensorBoard's EventFileWriter would do, but for its thread: on a full disk that dies with a
    traceback."""

    def __init__(self, folder: Path, steps: int) -> None:
        """It outdates what an interrupted run has logged after `steps`."""
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # Files are read in the names' order.
        name = f"events.out.tfevents.{seconds:010d}.{nanoseconds:09d}.{os.getpid()}"
        self._path = make_folder(folder) / name
        self._write(steps + 1, file_version="brain.Event:2")
        self._write(steps + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=each) for name, each in figures.items()]
        self._write(steps, summary=Summary(value=values))

    def _write(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with self._path.open("ab") as file:
            RecordWriter(file).write(event.SerializeToString())
