"""Serves an engine to the process that started this one, and ends when that does.

Run as `PYTHON FOLDER MODULE DESCRIPTOR`. Over that socket, each line is a JSON list of a method of
the module's `Engine` and its arguments; the first is for its constructor. Each answer is a line
with `result`, or with `refusal` if the engine raised a ValueError over the user's input.
"""

import importlib
import importlib.util
import json
import os
import select
import socket
import sys
import threading
import time
from pathlib import Path

_CLOSING_SECONDS = 3.0


def _import_package() -> None:
    """Only this one: the rest of the parent's site-packages is for another Python."""
    folder = Path(sys.path.pop(0)).resolve().parents[1]
    spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
    assert spec is not None
    sys.modules[folder.name] = importlib.util.module_from_spec(spec)


def _exit_with_parent(link: socket.socket) -> None:
    """Also if the engine hangs."""
    poller = select.poll()
    poller.register(link, select.POLLRDHUP)
    poller.poll()
    time.sleep(_CLOSING_SECONDS)
    os._exit(1)


def _serve(module: str, link: socket.socket) -> None:
    engine = None
    with link.makefile("rb") as requests:
        for request in requests:
            method, *arguments = json.loads(request)
            answer: dict[str, object] = {"result": None}
            try:
                if engine is None:
                    engine = importlib.import_module(module).Engine(*arguments)
                else:
                    answer["result"] = getattr(engine, method)(*arguments)
            except ValueError as error:
                answer = {"refusal": str(error)}
            link.sendall(json.dumps(answer).encode() + b"\n")
    if engine is not None:
        engine.close()


def main() -> None:
    link = socket.socket(fileno=int(sys.argv[2]))
    link.set_inheritable(False)
    threading.Thread(target=_exit_with_parent, args=(link,), daemon=True).start()
    _import_package()
    _serve(f"alight_sim.ground.workers.{sys.argv[1]}", link)
    os._exit(0)  # Simulators' own teardown is slow, and may crash.


if __name__ == "__main__":
    main()
