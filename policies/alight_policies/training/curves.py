"""A run's figures, for TensorBoard. torch's writer would cost the start seconds."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter


class Curves:
    def __init__(self, folder: Path, steps: int) -> None:
        """It outdates what an interrupted run has logged after `steps`."""
        self._writer = EventFileWriter(str(folder), flush_secs=10)
        self._write(steps + 1, file_version="brain.Event:2")
        self._write(steps + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=each) for name, each in figures.items()]
        self._write(steps, summary=Summary(value=values))

    def close(self) -> None:
        self._writer.close()

    def _write(self, step: int, **content: Any) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))
