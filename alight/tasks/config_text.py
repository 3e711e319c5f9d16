"""A task and its training, written as a settings file for people to read and change."""

import ast
import inspect
import io
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML

from alight.tasks.learning import PARTS
from alight.tasks.task import Input, Task

_COMMENT_COLUMN, _LONGEST_COMMENT = 32, 90
_OF_ANY_TASK = {
    "control_rate": "actions a second",
    "observation": "in the vector's order; a term also takes clip, scale, offset and history",
    "frame_stack": "the whole vector, of so many periods, oldest first",
    "action": "in the vector's order; -1 means low, and +1 high",
    "reward": "the weight of each",
}


def config_text(document: Mapping[str, Any], task: Task, heading: Sequence[str]) -> str:
    """`document` is the task's spelt-out settings, and any `network`, `ppo` and `model`."""
    notes = _notes(type(task.settings)) | _OF_ANY_TASK
    of_entries = {
        "observation": [_about(each) for each in task.inputs],
        "action": [each.unit for each in task.outputs],
    }
    rows = [("", each) for each in heading]
    for key, value in document.items():
        inner = _notes(PARTS[key]) if key in PARTS else dict(enumerate(of_entries.get(key, ())))
        rows += _rows(key, value, notes.get(key, ""), inner)
    return "\n".join(_line(*row) for row in rows)


def _about(each: Input) -> str:
    unit = "" if each.unit == "1" else f" in {each.unit}"
    return f"{each.size} value{'s' * (each.size > 1)}{unit}: {each.meaning}"


def _rows(key: str, value: Any, note: str, inner: Mapping[Any, str]) -> Iterator[tuple[str, str]]:
    """Each is a line's text and its comment. `inner` has comments by key, or by place in a list."""
    if isinstance(value, dict) and value:
        yield f"{key}:", note
        yield from ((f"  {_pair(k, x)}", inner.get(k, "")) for k, x in value.items())
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        yield f"{key}:", note
        yield from ((f"  - {one_line(x)}", inner.get(k, "")) for k, x in enumerate(value))
    else:
        yield _pair(key, value), note


def _pair(key: Any, value: Any) -> str:
    return f"{one_line(key)}: {one_line(value)}"


def one_line(value: Any) -> str:
    """As YAML in ASCII, which survives any terminal's encoding."""
    if isinstance(value, dict):  # The library would drop the braces of a lone pair.
        return f"{{{', '.join(_pair(*each) for each in value.items())}}}"
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width, yaml.allow_unicode = True, 1 << 20, False
    yaml.dump([value], text := io.StringIO())
    return text.getvalue().strip()[1:-1]


def _line(text: str, comment: str) -> str:
    comment = " ".join("".join(x if x.isprintable() else " " for x in comment).split())
    if not text or not comment:
        return text or f"# {comment}"
    comment = re.split(r"\.(?: |$)", comment)[0]
    while len(comment) > _LONGEST_COMMENT and ", " in comment:
        comment = comment.rpartition(", ")[0]
    return f"{text:{_COMMENT_COLUMN - 2}}  # {comment}"


def _notes(model: type[BaseModel]) -> dict[str, str]:
    """Each field's description, or the docstring under it. pydantic can read those itself, but
    would do so for every class that a robot's computer imports."""
    notes = {key: x.description for key, x in model.model_fields.items() if x.description}
    for kind in model.__mro__[: model.__mro__.index(BaseModel)]:
        with suppress(OSError, TypeError):  # It has no source.
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
            for pair in pairwise(getattr(definition, "body", ())):
                match pair:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                        notes.setdefault(key, text[:1].lower() + text[1:])
    return notes
