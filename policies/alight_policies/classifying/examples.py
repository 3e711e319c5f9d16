"""From the operator's marks in a recording to labelled frames."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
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
    is_success: bool
    mark: int | None
    """The number of the mark that covers it, counting through all recordings."""


class _Frame(NamedTuple):
    time: float
    thumbnail: Thumbnail
    episode: Episode
    pose: Pose


def examples_in(recordings: Sequence[Path], margin: float) -> list[Example]:
    """A mark covers the frames of the second before it in which the robot stood where it was
    marked. Other frames show failure, unless they lie within `margin` metres of a place that was
    marked as success, or of an arrival in that recording: nobody has said what those show."""
    examples: list[Example] = []
    marks = 0
    for number, recording in enumerate(tracked("reading", recordings)):
        marked, passed, doubtful = _read(number, recording)
        for frames, is_success in marked:
            examples += [Example(x.thumbnail, x.episode, is_success, marks) for x in frames]
            marks += 1
        examples += [
            Example(each.thumbnail, each.episode, False, None)
            for each in passed
            if all(math.dist(each.pose[:2], place[:2]) > margin for place in doubtful)
        ]
    return examples


def _read(
    number: int, recording: Path
) -> tuple[list[tuple[list[_Frame], bool]], list[_Frame], list[Pose]]:
    """Each mark's frames and verdict; a frame of each further view; the doubtful places."""
    marked: list[tuple[list[_Frame], bool]] = []
    passed: Thinned[_Frame] = Thinned(_MOST_PASSED)
    view: Pose | None = None
    doubtful: list[Pose] = []
    recent: deque[_Frame] = deque(maxlen=100)
    reason = ""
    for step, status, pose in _placed_steps(recording):
        if (message := step.message(images.THUMBNAIL_TOPIC)) is not None:
            episode = number, step.part, status.goal_number
            frame = _Frame(step.time, images.thumbnail_of(message), episode, pose)
            if images.decode(frame.thumbnail) is not None:
                recent.append(frame)
                if view is None or not _is_same_view(view, pose):
                    view = pose
                    if passed.wants_next():
                        passed.add(frame)
        mark = getattr(step.message("mark"), "data", None)
        if (
            mark == SUCCESS_MARK
            or status.event == "reached"
            or status.reason == AWAITS_MARK != reason
        ):
            doubtful.append(pose)
        reason = status.reason
        is_filmed = recent and 0 <= step.time - recent[-1].time < _FRESH_SECONDS
        if mark in (SUCCESS_MARK, FAILURE_MARK) and is_filmed:
            last = recent[-1]
            if marked and _is_repeated(marked[-1][0][-1], last):
                marked[-1] = marked[-1][0], mark == SUCCESS_MARK
                continue
            frames = [
                each._replace(episode=last.episode)
                for each in recent
                if 0 <= last.time - each.time < _MARKED_SECONDS
                and _is_same_view(each.pose, last.pose)
            ]
            marked.append((frames, mark == SUCCESS_MARK))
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


def _is_repeated(marked: _Frame, frame: _Frame) -> bool:
    """A second press corrects the first. As a mark of its own, it would be of the next goal."""
    return 0 <= frame.time - marked.time < _REPEAT_SECONDS and _is_same_view(
        marked.pose, frame.pose
    )


def _is_same_view(one: Pose, other: Pose) -> bool:
    turned = abs(math.remainder(one.yaw - other.yaw, math.tau))
    return math.dist(one[:2], other[:2]) < _SAME_METRES and turned < _SAME_RADIANS
