"""Panels side by side, into an MP4 file."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from alight.errors import AlightError
from alight.evaluation.drawing import write
from alight.evaluation.episodes import Episodes
from alight.evaluation.running import Runner
from alight.geometry import Array
from alight.util.files import MEBIBYTE
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight.util.progress import progress_bar

_EPISODES = 6
_FRAME_RATE, _MOST_FRAMES, _PAUSE_FRAMES = 25, 200, 20
_DRAFT_BYTES = 8 * MEBIBYTE


def check_video(path: Path, force: bool) -> None:
    """Call it before the evaluation that is to be filmed."""
    if path.suffix.lower() != ".mp4":
        raise AlightError(f"video {path} must end in .mp4")
    check_outputs([path], force, "--video")
    try:  # OpenCV would fail only at the end, and complain of every frame.
        with tempfile.TemporaryFile() as probe:
            probe.write(bytes(_DRAFT_BYTES))
    except OSError as error:
        raise AlightError(
            f"cannot write a draft of {path}: {error.strerror}. Make room for temporary files, or "
            "set TMPDIR to another disk"
        ) from error


def film(evaluations: Mapping[str, Episodes], path: Path) -> None:
    """The first episodes of each evaluation, side by side under their titles, and sped up."""
    frames = _frames(evaluations)
    first = next(frames)
    size = first.shape[1], first.shape[0]
    # OpenCV writes only to a file, and does not tell when that fails.
    with tempfile.TemporaryDirectory(prefix="alight-") as folder:
        draft = Path(folder, "film.mp4")
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), _FRAME_RATE, size)
        for frame in chain([first], frames):
            writer.write(frame)
        writer.release()
        if not cv2.VideoCapture(str(draft)).isOpened():
            raise AlightError(
                f"OpenCV cannot encode {path}. Make room in {tempfile.gettempdir()}, or else "
                "install opencv-python-headless from PyPI"
            )
        write_outputs({path: sealed(path, draft.read_bytes())}, "--video")


def _frames(evaluations: Mapping[str, Episodes]) -> Iterator[Array]:
    count = min(_EPISODES, *(each.count for each in evaluations.values()))
    with progress_bar("filming", count) as bar:
        for index in range(count):
            panels = [_panel(title, each, index) for title, each in evaluations.items()]
            steps = max(length for _, length in panels)
            for step in [*range(0, steps, steps // _MOST_FRAMES + 1), *[steps] * _PAUSE_FRAMES]:
                yield np.hstack([frame(min(step, length - 1)) for frame, length in panels])
            bar.update()


def _panel(title: str, episodes: Episodes, index: int) -> tuple[Callable[[int], Array], int]:
    """What draws each moment of that episode, and how many there are."""
    with closing(Runner(episodes)) as runner:
        panel = episodes.panel(rollout := runner.rollout(index, keeps_moments=True))

    def frame(step: int) -> Array:
        text = f"{title}, episode {index + 1}   {rollout.moments[step].time:.1f} s"
        write(image := panel(step), text, 12)
        return image

    return frame, len(rollout.moments)
