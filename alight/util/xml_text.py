"""XML as leniently as Gazebo and ROS read it, within limits on size and nesting."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from alight.errors import AlightError, mistyped

MOST_LEVELS, MOST_ELEMENTS = 200, 1_000_000
# Their parser takes `--` within a comment, and a licence above the declaration.
_IGNORED = re.compile(r"<!--.*?-->|<!--.*|<\?xml\s[^<]*?\?>", re.DOTALL)
Children = Mapping[str, tuple[str, ...]]


class _Builder:
    def __init__(self, source: str, children: Children) -> None:
        self.tree = TreeBuilder()
        # Without namespaces: real files use prefixes such as `gz:` that they never declare.
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self.tree.data
        self.parser.EntityDeclHandler = self._declare
        self._source, self._children, self._open = source, children, [""]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) > MOST_LEVELS:
            raise self._error(f"over the limit of {MOST_LEVELS} levels of nesting. Simplify it")
        known = self._children.get(self._open[-1], ())
        # Within a plugin, say, the same names mean other things.
        if (meant := mistyped(tag, known)) and set(self._open[1:]) <= self._children.keys():
            raise self._error(f"unknown element <{tag}>: did you mean <{meant}>?")
        self._open.append(tag)
        self.tree.start(tag, attributes)

    def _end(self, tag: str) -> None:
        self._open.pop()
        self.tree.end(tag)

    def _declare(self, name: str, *_: object) -> None:
        raise self._error(f"it declares the entity '{name}'. Write that out where it is used")

    def _error(self, problem: str) -> AlightError:
        return AlightError(f"{self._source}, line {self.parser.CurrentLineNumber}: {problem}")


def parse_xml(text: str, source: str, children: Children) -> Element:
    """Tags keep their prefixes. `children` names the elements that are read below each: one that
    is nearly so named is refused, since it would be passed over. `source` is for errors."""
    if text.count("<") - text.count("</") > MOST_ELEMENTS:
        raise AlightError(f"{source} is over the limit of {MOST_ELEMENTS:,} elements. Split it")
    builder = _Builder(source, children)
    try:
        builder.parser.Parse(_IGNORED.sub(lambda part: "\n" * part[0].count("\n"), text), True)
    except expat.ExpatError as error:
        raise AlightError(f"{source} is not valid XML: {error}. Correct that") from error
    return builder.tree.close()
