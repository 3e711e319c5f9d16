"""The lessons of a place, in a file beside the policy that the user may edit or delete."""

import json
from pathlib import Path

from alight.errors import AlightError
from alight.util import files
from alight.util.settings import validate
from alight.util.yaml_text import parse_yaml
from alight_policies.runtime.lessons import MOST_LANES, MOST_OBSTACLES, Lessons
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.versions import POLICY_FILE

PLACES_FILE = "places.yaml"
_HEADER = """\
# What contacts and takeovers have taught of this place, in metres in the map frame.
# You may edit or delete this file, also during practice.
"""


def lessons_beside(policy: Policy | None) -> Lessons:
    """Those of the practice whose folder the policy is deployed from, if it is."""
    if policy is None or (path := Path(policy.source).expanduser()).name != POLICY_FILE:
        return Lessons()
    try:
        return _read(path.with_name(PLACES_FILE))[0]
    except AlightError as error:
        raise AlightError(
            f"{error}. That file is read because it lies beside {POLICY_FILE}: if it holds no "
            "lessons of practice, move it or the policy"
        ) from None


class LessonStore:
    """Keeps `practice.lessons` and the file alike. Where both have changed, the file holds."""

    def __init__(self, recording: Path, practice: Practice, inherited: Lessons) -> None:
        """A folder that has no file begins with the `inherited` ones."""
        self._path, self._practice = recording / PLACES_FILE, practice
        self._mark, self._is_refused = self._mark_now(), False
        self._stored, self._comments = _read(self._path)
        is_heir = self._mark is None and inherited != self._stored
        practice.lessons = inherited if is_heir else self._stored

    def exchange(self) -> None:
        """It may run in another thread than the pilot. A faulty file raises AlightError, once, and
        is left alone until it is mended. A failed write raises OSError."""
        if (mark := self._mark_now()) != self._mark:
            self._mark, self._is_refused = mark, True
            self._stored, self._comments = _read(self._path)
            self._practice.lessons, self._is_refused = self._stored, False
        elif (lessons := self._practice.lessons) is not self._stored and not self._is_refused:
            files.write_whole(self._path, _text_of(lessons, self._comments).encode())
            self._mark, self._stored = self._mark_now(), lessons

    def _mark_now(self) -> tuple[int, int] | None:
        try:
            file = self._path.stat()
        except FileNotFoundError:
            return None
        return file.st_size, file.st_mtime_ns


def _read(path: Path) -> tuple[Lessons, str]:
    """With the user's comments."""
    if not path.exists():
        return Lessons(), ""
    text, source = files.read_text(path, "file", files.MEBIBYTE), str(path)
    if not isinstance(values := parse_yaml(text, source) or {}, dict):
        raise AlightError(f"{path} must hold the keys `obstacles` and `lanes`. Mend or delete it")
    # Whoever deletes every line of a list leaves its key without a value.
    values = {str(key).lower(): each for key, each in values.items() if each is not None}
    lessons = validate(Lessons, files.check_format(values, 1, source), source)
    if len(lessons.obstacles) > MOST_OBSTACLES or len(lessons.lanes) > MOST_LANES:
        raise AlightError(
            f"{path} is over the limit of {MOST_OBSTACLES} obstacles and {MOST_LANES} lanes. "
            "Remove some"
        )
    comments = (line[line.index("#") :].rstrip() for line in text.splitlines() if "#" in line)
    return lessons, "".join(f"{each}\n" for each in comments if each not in _HEADER.splitlines())


def _text_of(lessons: Lessons, comments: str) -> str:
    """One line a lesson."""
    lines = [f"format: {lessons.format}"]
    for key, items in lessons.model_dump(mode="json", exclude_defaults=True).items():
        lines += [f"{key}:", *("  - " + json.dumps(each).replace('"', "") for each in items)]
    return _HEADER + comments + "".join(f"{line}\n" for line in lines)
