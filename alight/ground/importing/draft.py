"""A robot file in the making, which knows where each of its values came from."""

import math
import textwrap
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import TypeAdapter, ValidationError

from alight.robots.ground import Lidar, Limits

_BOUNDED: dict[str, type[Lidar | Limits]] = {"lidar": Lidar, "limits": Limits}
_COMMENT_COLUMN = 30
_COMMENTS = textwrap.TextWrapper(100, "# ", "# ", break_long_words=False, break_on_hyphens=False)


class Entry(NamedTuple):
    value: Any
    is_read: bool
    reason: str


class Draft:
    """Keys are dotted, as in `drive.track`."""

    def __init__(self, origin: str) -> None:
        """`origin` follows the words "Drafted by"."""
        self._origin = origin
        self.entries: dict[str, Entry] = {}
        self.notes: list[str] = []
        """What the user must check beyond the guesses."""

    def put(self, key: str, value: Any, is_read: bool, reason: str = "") -> None:
        if isinstance(value, float):
            value = round(float(value), 4) + 0.0
        self.entries[key] = Entry(value, is_read, reason)

    def read_or_guess(self, key: str, stated: float | None, source: str, guess: float) -> None:
        """Files are full of placeholders, such as a top speed of 1000, which must not count."""
        if stated is None:
            self.put(key, guess, False)
        elif allows(key, stated):
            self.put(key, stated, True, source)
        else:
            self.put(key, guess, False, f"the file's {stated:.4g} is out of range")

    def values(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for key, entry in self.entries.items():
            section, _, name = key.rpartition(".")
            (values.setdefault(section, {}) if section else values)[name] = entry.value
        return values

    def text(self) -> str:
        header = [
            f"Drafted by {self._origin}. Check what is marked `guess` against "
            "the robot. Units are SI, and positions are from the floor midway between the wheels",
            *(f"CHECK: {note}" for note in self.notes),
        ]
        lines = [*(_COMMENTS.fill(_printable(f"{each}.")) for each in header), "format: 1"]
        for section, values in self.values().items():
            if isinstance(values, dict):
                lines += [f"{section}:", *(self._line(f"{section}.{name}") for name in values)]
            else:
                lines.append(self._line(section))
        return "\n".join([*lines, ""])

    def _line(self, key: str) -> str:
        (value, is_read, reason), (section, _, name) = self.entries[key], key.rpartition(".")
        setting = f"{'  ' * bool(section)}{name}: {_inline(value)} "
        origin = ": ".join(filter(None, ("read" if is_read else "guess", _printable(reason))))
        return f"{setting:{_COMMENT_COLUMN}}# {origin}"


def allows(key: str, value: float) -> bool:
    section, name = key.split(".")
    field = _BOUNDED[section].model_fields[name]
    bounded: Any = Annotated[field.annotation, field]
    try:
        TypeAdapter(bounded).validate_python(value)
    except ValidationError:
        return False
    return True


def _inline(value: Any) -> str:
    """Text is always quoted and escaped, so that a name such as `no` or `1e3` stays a name."""
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, str):
        return yaml.dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
    return str(value).lower()


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
