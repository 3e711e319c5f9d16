"""One pass through a recording, in bounded memory."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from alight.core.outcomes import Counts
from alight.errors import AlightError
from alight.recording.reader import RecordedStep, RecordingReader
from alight.recording.robot_steps import RecordedCounts, RobotStep, robot_steps
from alight_cli.report.tallies import Timeline
from alight_cli.report.tracks import Tracks

_MOST_MARKS, _LONGEST_MARK = 30, 80
Sums = defaultdict[str, float]


@dataclass
class _Robot:
    """As it was in the last step."""

    driver: str = "stopped"
    calls: bool = False
    counts: RecordedCounts = field(default_factory=RecordedCounts)


class Survey:
    """Sums up `takeovers`, `collisions`, `recoveries`, `calls`, `goals`, `unassisted` goals,
    `seconds`, and the seconds of each driver. A swarm's seconds are the mean of its drones'."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """Without the pauses between two runs of the pilot."""
        self.robot, self.robots, self.flies, self.parts = "", 0, False, 0
        self.totals: Sums = defaultdict(float)
        self.by_version: dict[int, Sums] = defaultdict(lambda: defaultdict(float))
        self.timeline, self.tracks = Timeline(), Tracks()
        self.marks: Counter[str] = Counter()
        self._robots: dict[str, _Robot] = defaultdict(_Robot)
        self._last: RecordedStep | None = None

    def add(self, step: RecordedStep, about: Mapping[str, str]) -> None:
        last, self._last, elapsed = self._last, step, 0.0
        if last is None or last.part != step.part:
            self.parts += 1
            self._robots.clear()
        else:
            elapsed = max(step.time - last.time, 0.0)
        self.seconds += elapsed
        self.tracks.add(step, about, self.seconds)
        robots = robot_steps(step)
        self.robots, self.flies = max(self.robots, len(robots)), "drones" in step.status
        for name, each in robots.items():
            robot, version = self._robots[name], int(each.status.policy_version)
            if elapsed:
                self._count("seconds", version, elapsed / len(robots))
                self._count(robot.driver, version, elapsed / len(robots))
            news = robot.counts.news(each)
            if news.goals:
                self._count("goals", version, news.goals)
                self._count("unassisted", version, news.unassisted)
            for kind in _incidents(robot, each, news):
                self._count(kind, version)
                self.tracks.note(kind, name)
            robot.driver, robot.calls = each.status.driver, bool(each.status.help)
            if mark := each.heard.mark:
                self._note_mark(mark[:_LONGEST_MARK])

    def _count(self, kind: str, version: int, amount: float = 1.0) -> None:
        self.totals[kind] += amount
        self.by_version[version][kind] += amount
        self.timeline.add(self.seconds, kind, amount)

    def _note_mark(self, text: str) -> None:
        has_room = text in self.marks or len(self.marks) < _MOST_MARKS
        self.marks[text if has_room else "(others)"] += 1


def _incidents(robot: _Robot, step: RobotStep, news: Counts) -> list[str]:
    begun = {
        "takeovers": news.takeovers,
        "recoveries": step.status.driver == "recovery" and robot.driver != "recovery",
        "calls": bool(step.status.help) and not robot.calls,
        "collisions": news.collisions,
    }
    return [kind for kind, count in begun.items() for _ in range(count)]


def survey_recording(folder: Path) -> Survey:
    survey = Survey()
    with closing(RecordingReader(folder)) as reader:
        try:
            for step in reader.steps():
                survey.add(step, reader.about)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise AlightError(
                f"recording {folder} has a step that alight's pilot did not write, after "
                f"{survey.seconds:.1f} s ({error!r}). Give the recording as it was made"
            ) from error
    if not survey.parts:
        raise AlightError(
            f"{folder} holds no step of alight's pilot: it is empty, or another tool's bag. "
            "Record with `alight up ... record:=DIR`"
        )
    survey.robot = json.loads(reader.about["robot"])["name"]
    return survey
