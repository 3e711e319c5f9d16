"""Panels side by side, into an MP4 file."""

from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from alight.errors import AlightError
from alight.evaluation.episodes import Evaluation
from alight.evaluation.flights import SwarmEvaluation
from alight.files import make_folder
from alight.geometry import Array
from alight.progress import progress_bar
from alight_cli.video.ground import DrivePanel
from alight_cli.video.swarm import FlightPanel

_EPISODES = 6
_FRAME_RATE, _MOST_FRAMES, _PAUSE_FRAMES = 25, 200, 20
Evaluations = Mapping[str, Evaluation | SwarmEvaluation]


def film(evaluations: Evaluations, path: Path) -> None:
    """The first episodes of each evaluation, side by side under their titles, and sped up."""
    if path.suffix.lower() != ".mp4":
        raise AlightError(f"video {path} must end in .mp4")
    partial, frames = make_folder(path.parent) / f".{path.stem}.partial.mp4", _frames(evaluations)
    first = next(frames)
    size = first.shape[1], first.shape[0]
    writer = cv2.VideoWriter(str(partial), cv2.VideoWriter.fourcc(*"mp4v"), _FRAME_RATE, size)
    if not writer.isOpened():
        raise AlightError(f"OpenCV cannot write {path}. Install opencv-python-headless from PyPI")
    for frame in chain([first], frames):
        writer.write(frame)
    writer.release()
    partial.replace(path)


def _frames(evaluations: Evaluations) -> Iterator[Array]:
    episodes = (x.courses if isinstance(x, Evaluation) else x.flights for x in evaluations.values())
    count = min(_EPISODES, *map(len, episodes))
    with progress_bar("filming", count) as bar:
        for index in range(count):
            panels = [_panel(title, each, index) for title, each in evaluations.items()]
            steps = max(map(len, panels))
            for step in [*range(0, steps, steps // _MOST_FRAMES + 1), *[steps] * _PAUSE_FRAMES]:
                yield np.hstack([panel.frame(min(step, len(panel) - 1)) for panel in panels])
            bar.update()


def _panel(
    title: str, evaluation: Evaluation | SwarmEvaluation, index: int
) -> DrivePanel | FlightPanel:
    if isinstance(evaluation, Evaluation):
        return DrivePanel(title, evaluation, index)
    return FlightPanel(title, evaluation, index)
