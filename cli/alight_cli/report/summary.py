"""One pass through a recording, in bounded memory."""

from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from alight.core.family import family_of
from alight.core.outcomes import Counts
from alight.core.report_view import ReportView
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


class RecordingSummary:
    """Sums up `takeovers`, `collisions`, `recoveries`, `calls`, `goals`, `unassisted` goals,
    `seconds`, and the seconds of each driver. A group's seconds are the mean of its robots'."""

    def __init__(self) -> None:
        self.seconds = 0.0
        """Without the pauses between two runs of the pilot."""
        self.robot, self.robots, self.view = "", 0, ReportView()
        self.totals: Sums = defaultdict(float)
        self.by_version: dict[int, Sums] = defaultdict(lambda: defaultdict(float))
        self.timeline, self.tracks = Timeline(), Tracks()
        self.marks: Counter[str] = Counter()
        self._robots: dict[str, _Robot] = defaultdict(_Robot)
        self._last: RecordedStep | None = None

    def add(self, step: RecordedStep, reader: RecordingReader) -> None:
        last, self._last, elapsed = self._last, step, 0.0
        if last is None or last.part != step.part:
            model = reader.robot()
            self.robot, self.view = model.name, family_of(model).report_view()
            self.tracks.begin(self.view.locator(model))
            self._robots.clear()
        else:
            elapsed = max(step.time - last.time, 0.0)
        self.seconds += elapsed
        robots = robot_steps(step)
        self.tracks.add(step, {name: each.status for name, each in robots.items()}, self.seconds)
        self.robots = max(self.robots, len(robots))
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


def summarise_recording(folder: Path) -> RecordingSummary:
    summary = RecordingSummary()
    with closing(RecordingReader(folder)) as reader:
        try:
            for step in reader.steps():
                summary.add(step, reader)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise AlightError(
                f"recording {folder} has a step that alight's pilot did not write, after "
                f"{summary.seconds:.1f} s ({error!r}). Give the recording as it was made"
            ) from error
    if not summary.robots:
        raise AlightError(
            f"{folder} holds no step of alight's pilot: it is empty, or another tool's bag. "
            "Record with `alight up ... record:=DIR`"
        )
    return summary
