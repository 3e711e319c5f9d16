"""One pass through a recording, in bounded memory."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight.piloting import FAILURE_MARK, REPOSITIONING_MARK
from alight.recording.reader import RecordedStep, RecordingReader
from alight_cli.report.tallies import Timeline
from alight_cli.report.tracks import Tracks
from alight_policies.finetuning.robot_steps import CollisionDetector, RobotStep, robot_steps

_MOST_MARKS, _LONGEST_MARK = 30, 80
Sums = defaultdict[str, float]


@dataclass
class _Robot:
    """As it was in the last step."""

    driver: str = "stopped"
    calls: bool = False
    is_repositioned: bool = False
    goal_number: int = 0
    judged_version: int | None = None
    """The version that set out for the goal, until that goal has been judged."""
    collisions: CollisionDetector = field(default_factory=CollisionDetector)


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
            robot, version = self._robots[name], int(each.status["policy_version"])
            if elapsed:
                self._count("seconds", version, elapsed / len(robots))
                self._count(robot.driver, version, elapsed / len(robots))
            collided = robot.collisions.begins(each)
            for kind in _incidents(robot, each, collided):
                self._count(kind, version)
                self.tracks.note(kind, name)
            estop, mark = (_said(step, name, topic) for topic in ("estop", "mark"))
            robot.driver, robot.calls = each.status["driver"], bool(each.status["help"])
            robot.is_repositioned &= robot.driver in ("operator", "stopped")
            robot.is_repositioned |= mark == REPOSITIONING_MARK
            self._judge(robot, each, collided or each.touches or estop or mark == FAILURE_MARK)
            if mark:
                self._note_mark(mark[:_LONGEST_MARK])

    def _count(self, kind: str, version: int, amount: float = 1.0) -> None:
        self.totals[kind] += amount
        self.by_version[version][kind] += amount
        self.timeline.add(self.seconds, kind, amount)

    def _judge(self, robot: _Robot, step: RobotStep, has_mishap: bool) -> None:
        """As the pilot does in practice: a goal counts when it goes wrong, or else at its end."""
        status = step.status
        if status["goal_number"] != robot.goal_number:
            robot.goal_number = status["goal_number"]
            robot.judged_version = int(status["policy_version"])
        if robot.is_repositioned:  # That says nothing of the policy.
            robot.judged_version = None
        is_helped = status["driver"] in ("operator", "recovery")
        goes_wrong = has_mishap or is_helped or status["event"] == "abandoned"
        if robot.judged_version is not None and (goes_wrong or status["event"]):
            self._count("goals", robot.judged_version)
            self._count("unassisted", robot.judged_version, float(not goes_wrong))
            robot.judged_version = None

    def _note_mark(self, text: str) -> None:
        has_room = text in self.marks or len(self.marks) < _MOST_MARKS
        self.marks[text if has_room else "(others)"] += 1


def _said(step: RecordedStep, robot: str, topic: str) -> Any:
    message = step.message(f"{robot}/{topic}".lstrip("/"))
    return message and message.data


def _incidents(robot: _Robot, step: RobotStep, collided: bool) -> list[str]:
    driver = step.status["driver"]
    begins = {
        "takeovers": driver == "operator" and robot.driver in ("policy", "recovery"),
        "recoveries": driver == "recovery" and robot.driver != "recovery",
        "calls": bool(step.status["help"]) and not robot.calls,
        "collisions": collided,
    }
    return [kind for kind, does in begins.items() if does]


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
