"""Frames from a USB camera or a video file."""

import os
import threading
import time
from pathlib import Path

import cv2

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.paths import user_path

_RETRY_SECONDS = 1.0


def source_path(source: str) -> Path:
    """A number is that of a device."""
    path = user_path(f"/dev/video{source}" if source.isdecimal() else source).absolute()
    if not os.access(path, os.R_OK) or path.is_dir():
        raise AlightError(
            f"cannot read camera {path}. Give a device such as /dev/video0, for which you may "
            "need the group video, or a video file"
        )
    return path


class Capture:
    """A thread keeps the newest frame, since a camera's own queue would hand out old ones. A file
    plays at its own rate, over and over. A camera that drops out is waited for."""

    def __init__(self, source: str, width: int, height: int) -> None:
        """A device is asked for that size, and may give another."""
        self.problem = ""
        self._path, self._size = source_path(source), (width, height)
        self._newest: tuple[float, Array] | None = None
        self._closing = threading.Event()
        video = self._open()
        has_frame, first = video.read()
        if not has_frame:
            raise AlightError(f"camera {self._path} gives no frame: it is in use, or is no video")
        self.height, self.width = first.shape[:2]
        self._thread = threading.Thread(target=self._run, args=(video,), daemon=True)
        self._thread.start()

    def take(self) -> tuple[float, Array] | None:
        """Its age in seconds and its RGB pixels, once for each frame at most."""
        newest, self._newest = self._newest, None
        return newest and (time.monotonic() - newest[0], newest[1][..., ::-1])

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * _RETRY_SECONDS)

    def _open(self) -> cv2.VideoCapture:
        if self._path.is_file():
            return cv2.VideoCapture(str(self._path), cv2.CAP_FFMPEG)
        video = cv2.VideoCapture(str(self._path), cv2.CAP_V4L2)
        # Uncompressed, USB 2 carries only a few large frames a second.
        video.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        video.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        return video

    def _run(self, video: cv2.VideoCapture) -> None:
        is_file, has_read = self._path.is_file(), True
        period = 1 / min(max(video.get(cv2.CAP_PROP_FPS), 1), 120) if is_file else 0.0
        due = time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            had_read, (has_read, pixels) = has_read, video.read()
            if has_read:
                self._newest, self.problem = (time.monotonic(), pixels), ""
                due = max(due + period, time.monotonic())
                continue
            if not (is_file and had_read):
                self.problem = f"camera {self._path} gives no frames"
                self._closing.wait(_RETRY_SECONDS)
            video.release()
            video = self._open()
        video.release()
