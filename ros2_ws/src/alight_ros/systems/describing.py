"""The program that tells launching.py of a system, in JSON.

`alight_describe arguments SYSTEM` lists each argument's name, default and description.
`alight_describe nodes SYSTEM NAME:=VALUE ...` checks the arguments, and lists the nodes.
"""

import json
import os
import sys
from typing import Any

from alight.errors import AlightError, exit_on_wrong_input


def main() -> None:
    with exit_on_wrong_input(), os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # What a family or a library prints must not spoil the answer.
        if len(sys.argv) < 3:
            raise AlightError("alight_describe serves the launch files. Use `alight up`")
        json.dump(_answer(*sys.argv[1:]), answer)


def _answer(question: str, system_name: str, *assignments: str) -> list[Any]:
    try:
        from alight.util.settings import validate
        from alight_ros.systems.finding import arguments_named
    except ImportError as error:
        raise AlightError(
            f"alight was built for {sys.executable}, which lacks its libraries ({error}). "
            "Make .venv in alight's folder as docs/install.md says, and run `colcon build` again"
        ) from error

    arguments = arguments_named(system_name)
    if question == "arguments":
        return arguments.listing()
    given = dict(each.split(":=", 1) for each in assignments)
    system = validate(arguments, given, "launch arguments").describe()
    return [
        {
            "name": node.name,
            "is_essential": node.is_essential,
            "parameters": system.parameters_of(node),
            "action": {
                "executable": node.executable,
                "name": node.renaming,
                "namespace": system.namespace,
                "additional_env": dict(system.environment),
            },
            "remappings": list(system.remappings.items()),
        }
        for node in system.nodes
    ]
