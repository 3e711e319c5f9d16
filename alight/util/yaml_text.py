"""YAML 1.2 as people type it, within limits on what a small file can unfold into."""

import re
from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from alight.errors import USE_A_POINT, AlightError

MOST_LEVELS, MOST_VALUES = 50, 100_000
_WAYS_OUT = {
    "character '\\t'": "Indent with spaces",
    "character '`'": "Remove the lines of ```",
    "escape": "Write a path with / between its folders",
    "another document": "Keep one, with no --- after it",
}


class _Constructor(SafeConstructor):
    """A date is a name like any other, and OpenCV's matrices have the keys of ROS's."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)
_Constructor.add_constructor("tag:yaml.org,2002:opencv-matrix", SafeConstructor.construct_yaml_map)


def parse_yaml(text: str, source: str) -> Any:
    """`source` names the text in errors."""
    # The parser knows neither OpenCV's first line, the no-break spaces of text from a web page,
    # nor a tab between two words.
    text = re.sub(r"\A%YAML.*", "", text)
    text = re.sub(r"(?m)(^|[:,-])\xa0+|(?<=\S)[ \t]+", lambda x: re.sub(r"\s", " ", x[0]), text)
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        _check(yaml.parse(text), source)
        return yaml.load(text)
    except MarkedYAMLError as error:
        where = source + (f", line {error.problem_mark.line + 1}" if error.problem_mark else "")
        ways_out = (way for sign, way in _WAYS_OUT.items() if sign in str(error.problem))
        way_out = next(ways_out, "Correct that line, or the one above")
        raise AlightError(f"{where}: not valid YAML: {error.problem}. {way_out}") from error
    except (YAMLError, ValueError, LookupError, TypeError, AssertionError) as error:
        raise AlightError(f"{source} is not YAML text. Check the path") from error


def _check(stream: Iterable[Any], source: str) -> None:
    """Refuses what is past a limit, and a key that is given twice in any letter case. An alias
    counts as all that it stands for, since whoever reads the values unfolds it."""
    values, values_in = 0, dict[str, int]()
    parents: list[tuple[Any, int, list[Any]]] = []  # Its start, the values before it, its children.
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            start, before, children = parents.pop()
            values_in[start.anchor] = values - before
            if isinstance(start, events.MappingStartEvent):
                _check_keys(children[::2])
        elif isinstance(event, events.NodeEvent):
            if parents:
                parents[-1][2].append(event)
            values += values_in.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
            if isinstance(event, events.CollectionStartEvent):
                parents.append((event, values - 1, []))
                values_in[event.anchor] = MOST_VALUES  # Until it ends, an alias would hold itself.
        if values > MOST_VALUES or len(parents) > MOST_LEVELS:
            limit = f"{MOST_VALUES:,} values, with its aliases written out"
            limit = limit if values > MOST_VALUES else f"{MOST_LEVELS} levels of nesting"
            where = f"{source}, line {event.start_mark.line + 1}"
            raise AlightError(f"{where}: over the limit of {limit}. Simplify it")


def _check_keys(keys: list[Any]) -> None:
    seen: dict[str, Any] = {}
    for key in keys:
        if isinstance(key, events.ScalarEvent) and seen.setdefault(key.value.lower(), key) != key:
            twice = f"'{key.value}' is given twice"
            twice += f" as a key: {USE_A_POINT}" * key.value.isdecimal()  # A comma ends a value.
            raise MarkedYAMLError(None, None, twice, key.start_mark)
