"""YAML as people type it, within limits on what a small file can unfold into."""

import re
from typing import Any

import yaml

from alight.errors import AlightError

MOST_LEVELS, MOST_VALUES = 50, 100_000
_TAG = "tag:yaml.org,2002:"
_WAYS_OUT = {
    "character '\\t'": "Indent with spaces",
    "character '`'": "Remove the lines of ```",
    "escape": "Write a path with / between its folders",
    "another document": "Keep one, with no --- after it",
}


class _LimitError(yaml.MarkedYAMLError):
    pass


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._level = self._values = 0
        self._values_in: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """An alias counts as all that it stands for, since whoever reads the values unfolds it."""
        event, before = self.peek_event(), self._values
        self._level += 1
        if self._level > MOST_LEVELS:
            raise _LimitError(None, None, f"{MOST_LEVELS} levels of nesting", event.start_mark)
        node = super().compose_node(parent, index)
        assert node is not None
        self._level -= 1
        if isinstance(event, yaml.AliasEvent):  # One that is not counted yet holds itself.
            self._values += self._values_in.get(node, MOST_VALUES)
        else:
            self._values += 1
            self._values_in[node] = self._values - before
        if self._values > MOST_VALUES:
            limit = f"{MOST_VALUES:,} values, with its aliases written out"
            raise _LimitError(None, None, limit, event.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML silently keeps the last of two equal keys, which would hide an edit."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                key.value = key.value.lower()
                if key.value in seen:
                    problem = f"'{key.value}' is given twice"
                    raise yaml.MarkedYAMLError(None, None, problem, key.start_mark)
                seen.add(key.value)
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        """As in YAML 1.2, a date and a time of day are text."""
        tag: str = super().resolve(kind, value, implicit)
        is_time = tag in (f"{_TAG}int", f"{_TAG}float") and ":" in value
        return f"{_TAG}str" if is_time or tag == f"{_TAG}timestamp" else tag

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        """As in YAML 1.2, 010 is ten."""
        is_plain = node.value.lstrip("+-").isdecimal()
        return int(node.value) if is_plain else int(self.construct_yaml_int(node))

    def construct_matrix(self, node: yaml.MappingNode) -> dict[Any, Any]:
        """OpenCV's have the keys of ROS's."""
        return self.construct_mapping(node)


_Loader.add_constructor(f"{_TAG}int", _Loader.construct_integer)
_Loader.add_constructor(f"{_TAG}opencv-matrix", _Loader.construct_matrix)


def parse_yaml(text: str, source: str) -> Any:
    """Every key comes in lower case. `source` names the text in errors."""
    # PyYAML knows neither OpenCV's first line, the no-break spaces of text from a web page, nor
    # a tab between two words.
    text = re.sub(r"\A%YAML:.*", "", text)
    text = re.sub(r"(?m)(^|[:,-])\xa0+|(?<=\S)[ \t]+", lambda gap: _spaced(gap[0]), text)
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        where = source + (f", line {error.problem_mark.line + 1}" if error.problem_mark else "")
        if isinstance(error, _LimitError):
            raise AlightError(f"{where}: over the limit of {error.problem}. Simplify it") from error
        ways_out = (way for sign, way in _WAYS_OUT.items() if sign in str(error.problem))
        way_out = next(ways_out, "Correct that line, or the one above")
        raise AlightError(f"{where}: not valid YAML: {error.problem}. {way_out}") from error
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # The last: of tags.
        raise AlightError(f"{source} is not YAML text. Check the path") from error


def _spaced(gap: str) -> str:
    return gap.replace("\xa0", " ").replace("\t", " ")
