"""Films of episodes: what a family draws its panel with, and the MP4 file of the panels."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from alight.errors import AlightError
from alight.evaluation.episodes import Episodes
from alight.evaluation.running import Runner
from alight.geometry import Array
from alight.util.files import MEBIBYTE
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight.util.progress import tracked

_EPISODES = 6
_FRAME_RATE, _MOST_FRAMES, _PAUSE_FRAMES = 25, 200, 20
_DRAFT_BYTES = 8 * MEBIBYTE
SIDE, _CAPTION = 560, 40
"""In pixels: of a square view, and the height of the line of text above it."""
Colour = tuple[int, int, int]
"""Blue, green, red."""
FLOOR, WALL, INK = (250, 248, 246), (150, 135, 125), (60, 50, 45)
TRAIL, ROBOT = (210, 150, 60), (30, 150, 245)
OUTCOME_COLOURS = {"success": (70, 150, 40), "collision": (50, 50, 210), "timeout": (20, 130, 200)}
_FRACTION_BITS = 4


def blank(views: int = 1, height: int = SIDE) -> Array:
    return np.full((height, views * SIDE, 3), FLOOR, np.uint8)


class View:
    """Fits the points `shown` (n, 2) into the square in that column of an image. All points are
    in metres, with the second axis upwards."""

    def __init__(self, shown: Array, column: int = 0) -> None:
        self._centre = (shown.min(axis=0) + shown.max(axis=0)) / 2
        self._scale = SIDE / (1.06 * np.ptp(shown, axis=0).max())
        self._middle = (column + 0.5) * SIDE, SIDE / 2

    def line(self, image: Array, points: Array, colour: Colour, width: int = 2) -> None:
        pixels = [self._pixels(points)]
        cv2.polylines(image, pixels, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def loop(self, image: Array, corners: Array, colour: Colour, width: int = 2) -> None:
        self.line(image, np.vstack([corners, corners[:1]]), colour, width)

    def fill(self, image: Array, corners: Array, colour: Colour) -> None:
        cv2.fillPoly(image, [self._pixels(corners)], colour, cv2.LINE_AA, _FRACTION_BITS)

    def dots(self, image: Array, points: Array, colour: Colour, width: int = 2) -> None:
        dots = list(self._pixels(points)[:, None].repeat(2, axis=1))
        cv2.polylines(image, dots, False, colour, width, cv2.LINE_AA, _FRACTION_BITS)

    def _pixels(self, points: Array) -> Array:
        pixels = (points - self._centre) * (self._scale, -self._scale) + self._middle
        return np.round(pixels * (1 << _FRACTION_BITS)).astype(np.int32)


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
    for index in tracked("filming", range(count)):
        panels = [_Panel(title, each, index) for title, each in evaluations.items()]
        steps = max(len(each.times) for each in panels)
        for step in [*range(0, steps, steps // _MOST_FRAMES + 1), *[steps] * _PAUSE_FRAMES]:
            yield np.hstack([each.frame(step) for each in panels])


class _Panel:
    def __init__(self, title: str, episodes: Episodes, index: int) -> None:
        with closing(Runner(episodes)) as runner:
            self._draw = episodes.panel(rollout := runner.rollout(index, keeps_moments=True))
        self._title, self.times = f"{title}, episode {index + 1}", [x.time for x in rollout.moments]

    def frame(self, step: int) -> Array:
        picture, words = self._draw(step := min(step, len(self.times) - 1))
        caption = blank(picture.shape[1] // SIDE, _CAPTION)
        text = f"{self._title}   {self.times[step]:.1f} s   {words}"
        colour = OUTCOME_COLOURS.get(words, INK)
        cv2.putText(caption, text, (12, 28), cv2.FONT_HERSHEY_SIMPLEX, 0.65, colour, 1, cv2.LINE_AA)
        return np.vstack([caption, picture])
