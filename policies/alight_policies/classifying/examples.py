"""From the operator's marks in a recording to labelled frames."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

from alight.core import images, messages
from alight.core.status import Status, read_status
from alight.errors import AlightError
from alight.geometry import Pose
from alight.piloting import AWAITS_MARK, FAILURE_MARK, SUCCESS_MARK
from alight.readings import Thumbnail
from alight.recording.inspection import files_of
from alight.recording.reader import RecordedStep, RecordingReader
from alight.util.progress import tracked
from alight.util.thinning import Thinned

_MARKED_SECONDS, _FRESH_SECONDS, _REPEAT_SECONDS = 1.0, 0.5, 2.0
_MOST_PASSED = 10_000  # Of a recording. Training draws far fewer.
_SAME_METRES, _SAME_RADIANS = 0.1, 0.2
Episode = tuple[int, int, int]
"""The numbers of a recording, of its part, and of a goal."""


class Example(NamedTuple):
    thumbnail: Thumbnail
    episode: Episode
    time: float
    pose: Pose
    is_success: bool = False
    mark: int | None = None
    """The number of the mark that covers it, counting through all recordings."""


def examples_in(recordings: Sequence[Path], margin: float) -> list[Example]:
    """A mark covers the frames of the second before it in which the robot stood where it was
    marked. Other frames show failure, unless they lie within `margin` metres of a place that was
    marked as success, or of an arrival in that recording: nobody has said what those show."""
    examples: list[Example] = []
    marks = count()
    for number, recording in enumerate(tracked("reading", recordings)):
        marked, passed, doubtful = _read(number, recording)
        for frames, mark in zip(marked, marks, strict=False):
            examples += [each._replace(mark=mark) for each in frames]
        for each in passed:
            if all(math.dist(each.pose[:2], place[:2]) > margin for place in doubtful):
                examples.append(each)
    return examples


def _read(number: int, recording: Path) -> tuple[list[list[Example]], list[Example], list[Pose]]:
    """Each mark's frames; a frame of each further view; the doubtful places."""
    marked: list[list[Example]] = []
    passed: Thinned[Example] = Thinned(_MOST_PASSED)
    view: Pose | None = None
    doubtful: list[Pose] = []
    recent: deque[Example] = deque(maxlen=100)
    reason = ""
    for step, status, pose in _placed_steps(recording):
        if (message := step.message(images.THUMBNAIL_TOPIC)) is not None:
            episode = number, step.part, status.goal_number
            frame = Example(images.thumbnail_of(message), episode, step.time, pose)
            if images.decode(frame.thumbnail) is not None:
                recent.append(frame)
                if view is None or not _is_same_view(view, pose):
                    view = pose
                    if passed.wants_next():
                        passed.add(frame)
        mark = getattr(step.message("mark"), "data", None)
        has_arrived = status.event == "reached" or status.reason == AWAITS_MARK != reason
        if has_arrived or mark == SUCCESS_MARK:
            doubtful.append(pose)
        reason = status.reason
        is_filmed = recent and 0 <= step.time - recent[-1].time < _FRESH_SECONDS
        if mark in (SUCCESS_MARK, FAILURE_MARK) and is_filmed:
            # A second press corrects the first. As a mark of its own, it would be of the next goal.
            is_repeated = marked and _is_alike(marked[-1][-1], recent[-1], _REPEAT_SECONDS)
            frames = marked.pop() if is_repeated else _covered(recent)
            marked.append([each._replace(is_success=mark == SUCCESS_MARK) for each in frames])
    if view is None:
        raise AlightError(
            f"{recording} holds no camera frames. Record a ground robot with camera:=, or one "
            "whose file has a camera"
        )
    return marked, passed.items, doubtful


def _placed_steps(recording: Path) -> Iterator[tuple[RecordedStep, Status, Pose]]:
    files_of(recording)
    odometry = None
    with closing(RecordingReader(recording)) as reader:
        for step in reader.steps():
            if (message := step.message("odom")) is not None:
                odometry = messages.odometry_of(message).pose
            if odometry is not None:
                status = read_status(step.status)[""]
                yield step, status, Pose(*status.extra["odom_origin"]).compose(odometry)


def _covered(recent: Sequence[Example]) -> list[Example]:
    """By a mark on the last of them."""
    last = recent[-1]
    shown = (each for each in recent if _is_alike(each, last, _MARKED_SECONDS))
    return [each._replace(episode=last.episode) for each in shown]


def _is_alike(earlier: Example, later: Example, seconds: float) -> bool:
    return 0 <= later.time - earlier.time < seconds and _is_same_view(earlier.pose, later.pose)


def _is_same_view(one: Pose, other: Pose) -> bool:
    turned = abs(math.remainder(one.yaw - other.yaw, math.tau))
    return math.dist(one[:2], other[:2]) < _SAME_METRES and turned < _SAME_RADIANS
