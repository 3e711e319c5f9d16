"""What has been learned of a robot, in the folder of the recording that it was learned from."""

import os
import re
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, NonNegativeFloat

from alight.core.fits import RobotFit
from alight.errors import AlightError
from alight.robots.differences import Differences, carried_over, differences
from alight.robots.loading import AnyRobot, changed
from alight.robots.writing import robot_text
from alight.util import files
from alight.util.outputs import is_sealed, sealed
from alight.util.settings import Settings
from alight_policies.runtime.versions import FOLDER, read_document

_NAME, _KEPT = re.compile(r"fit(\d{5,9})\.json"), 3


class StoredFit(Settings):
    """A RobotFit, as the learner sends it to the pilot."""

    format: Literal[1] = 1
    differences: Differences = Field(default_factory=dict)
    seconds: NonNegativeFloat = 0.0
    """Of the recording so far; 0 if nothing has been fitted."""
    findings: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    explores: bool = False
    """Whether the learner learns from the robot's actions, and so needs noise on them."""

    def on(self, robot: AnyRobot) -> RobotFit | None:
        if not self.seconds:
            return None
        changes = carried_over(robot, self.differences)
        changed(robot, changes)  # A file that makes no robot must not reach the pilot's step.
        said = self.model_dump(include={"seconds", "findings", "warnings"})
        return RobotFit(changes=changes, **said)


class _Learned(Settings):
    format: Literal[1] = 1
    differences: Differences


class Fits:
    """A fit is never changed, so that a replica can be kept by copying what is new."""

    def __init__(self, recording: Path) -> None:
        self._folder = recording / FOLDER

    def numbers(self) -> list[int]:
        names = (_NAME.fullmatch(path.name) for path in self._folder.glob("fit*.json"))
        return sorted(int(name[1]) for name in names if name)

    def newest(self) -> StoredFit | None:
        numbers = self.numbers()
        return read_document(self._path(numbers[-1]), StoredFit) if numbers else None

    def add(self, fit: StoredFit) -> None:
        number = max(self.numbers(), default=0) + 1
        files.write_whole(self._path(number), fit.model_dump_json().encode())
        self.prune()

    def prune(self) -> None:
        for number in self.numbers()[:-_KEPT]:
            self._path(number).unlink(missing_ok=True)

    def _path(self, number: int) -> Path:
        return self._folder / f"fit{number:05d}.json"


class Model(NamedTuple):
    """All that a pilot knows of its robot beyond the file."""

    fit: RobotFit | None
    learned: Mapping[str, Any]


def check_is_not_learned(robot_file: Path, recording: Path) -> None:
    """Practice measures a robot against its user's file, so that file must not change under it."""
    is_inside = robot_file.resolve().parent == recording.resolve()
    if is_inside and robot_file.is_file() and is_sealed(robot_file):
        raise AlightError(
            f"{robot_file} is what this practice has learned, and each fit rewrites it. To go on "
            "practising, give the robot that it began with: nothing that was learned is lost"
        )


class ModelStore:
    """The pilot's side: fits in, and out what contacts have taught and the whole robot file."""

    def __init__(self, recording: Path, robot: AnyRobot) -> None:
        """`robot` is as its file states it, with whatever the first version knows of it."""
        self._fits, self._robot = Fits(recording), robot
        self._recording, self._learned = recording, recording / FOLDER / "learned.json"
        self._read: list[int] = []
        self._written = Model(None, {})

    def learned(self) -> Mapping[str, Any]:
        kept = read_document(self._learned, _Learned)
        changes = carried_over(self._robot, kept.differences) if kept else {}
        changed(self._robot, changes)
        return changes

    def news(self) -> tuple[RobotFit | None, bool] | None:
        """The newest fit and whether to explore, once. A bad file raises AlightError, once."""
        if (numbers := self._fits.numbers()[-1:]) == self._read:
            return None
        self._read = numbers
        self._fits.prune()
        stored = self._fits.newest()
        return (stored.on(self._robot), stored.explores) if stored else None

    def write(self, model: Model) -> None:
        if model == self._written:
            return
        if model.learned != self._written.learned:
            known = differences(self._robot, changed(self._robot, model.learned))
            files.write_whole(self._learned, _Learned(differences=known).model_dump_json().encode())
        fit, notes = model.fit, ["What alight has learned of this robot."]
        if fit is not None:
            notes += [f"Fitted to {fit.seconds:.0f} s of the recording."]
            notes += [*fit.findings, *(f"Warning: {each}" for each in fit.warnings)]
        notes += [f"Learned from contacts: {key}" for key in model.learned]
        robot = changed(self._robot, fit.changes if fit else {}, model.learned)
        path, text = self._robot_file(), robot_text(robot, notes, self._recording)
        files.write_whole(path, sealed(path, text.encode()))
        self._written = model

    def _robot_file(self) -> Path:
        """One that the user has written or edited stays as it is."""
        names = (f"robot-{number}.yaml" if number > 1 else "robot.yaml" for number in count(1))
        paths = (self._recording / name for name in names)
        return next(x for x in paths if not os.path.lexists(x) or (x.is_file() and is_sealed(x)))
