"""The fits of a robot, in the folder of the recording that they were made from."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from alight.core.fits import RobotFit
from alight.errors import AlightError
from alight.robots.loading import AnyRobot
from alight.robots.writing import robot_text
from alight.util import files
from alight.util.settings import validate
from alight_policies.runtime.versions import FOLDER

ROBOT_FILE = "robot.yaml"
_NAME = re.compile(r"fit(\d{5,9})\.json")
_FIRST_NOTE = "What alight has learned of this robot. It is rewritten during practice: edit a copy."


class Fits:
    """A fit is never changed, so that a replica can be kept by copying what is new."""

    def __init__(self, recording: Path) -> None:
        self._folder, self._robot_file = recording / FOLDER, recording / ROBOT_FILE

    def newest(self) -> int:
        """Its number; 0 if there is none."""
        names = (_NAME.fullmatch(path.name) for path in self._folder.glob("fit*.json"))
        return max((int(name[1]) for name in names if name), default=0)

    def read(self, number: int) -> RobotFit:
        path = self._path(number)
        try:
            values = dict(json.loads(files.read_text(path, "file", files.MEBIBYTE)))
        except (ValueError, TypeError, RecursionError) as error:
            raise AlightError(f"{path} is damaged. Remove it") from error
        return validate(RobotFit, files.check_format(values, 1, str(path)), str(path))

    def add(self, fit: RobotFit) -> None:
        files.write_whole(self._path(self.newest() + 1), fit.model_dump_json().encode())

    def check_robot_file(self) -> None:
        path, ours = self._robot_file, f"# {_FIRST_NOTE}"
        if path.exists() and not files.read_text(path, "file", files.MEBIBYTE).startswith(ours):
            raise AlightError(f"{path} would be lost. Move it away, or record into another folder")

    def write_robot_file(
        self, robot: AnyRobot, fit: RobotFit | None, learned: Mapping[str, Any]
    ) -> None:
        self.check_robot_file()
        notes = [_FIRST_NOTE]
        if fit is not None:
            notes += [f"Fitted to {fit.seconds:.0f} s of the recording."]
            notes += [*fit.findings, *(f"Warning: {each}" for each in fit.warnings)]
        notes += [f"Learned from contacts: {key}" for key in learned]
        text = robot_text(robot, notes, self._robot_file.parent)
        files.write_whole(self._robot_file, text.encode())

    def _path(self, number: int) -> Path:
        return self._folder / f"fit{number:05d}.json"
