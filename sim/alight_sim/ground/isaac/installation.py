"""The user's own Isaac Sim: finding its Python, and keeping ours out of it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from alight.errors import AlightError
from alight.util.paths import user_path

VARIABLE = "ISAAC_PYTHON"
_WAY_OUT = (
    "Get Isaac Sim 6 from https://developer.nvidia.com/isaac/sim (it needs an RTX GPU), and name "
    f"its python.sh, or the Python that pip installed it for, in {VARIABLE} or isaac_python:=. "
    "Or use plant newton, one of its physics engines, which runs on any CPU"
)
# Importing isaacsim would ask about the licence.
_PROBE = (
    "import importlib.util, sys; "
    "print('isaacsim', bool(importlib.util.find_spec('isaacsim')), sys.version_info >= (3, 12))"
)
_PROBE_SECONDS = 60
_OURS = ("PYTHON", "VIRTUAL_ENV", "CONDA_", "PXR_", "QT_", "AMENT_", "COLCON_")
_ITS_OWN = "PYTHONEXE"


def find_python(given: str = "") -> str:
    """The command that runs a script in Isaac Sim 6: the one given, else the one in VARIABLE,
    else this Python. Isaac Sim's folder stands for its python.sh."""
    named = given or os.environ.get(VARIABLE) or (sys.executable if find_spec("isaacsim") else "")
    if not named:
        raise AlightError(f"plant isaac needs Isaac Sim, and none was named. {_WAY_OUT}")
    path = user_path(named)
    found = shutil.which(path / "python.sh" if path.is_dir() else path)
    python = str(Path(found).absolute()) if found else ""
    if cause := _unfit_reason(python) if python else "is no program":
        raise AlightError(f"Isaac Sim's Python {named} {cause}. {_WAY_OUT}")
    return python


def _unfit_reason(python: str) -> str:
    try:
        said = subprocess.run(
            [python, "-c", _PROBE],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=clean_environment(os.environ),
            timeout=_PROBE_SECONDS,
            cwd="/",
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"does not run: {error}"
    if b"isaacsim True False" in said:
        return "is older than Python 3.12, so its Isaac Sim is older than 6"
    return "" if b"isaacsim True True" in said else "has no isaacsim"


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Without this Python's and ROS's modules and libraries, which clash with Isaac Sim's."""
    kept = {
        name: value
        for name, value in environment.items()
        if name == _ITS_OWN or not name.startswith(_OURS)
    }
    ours = [*environment.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    prefixes = [prefix for prefix in ours if prefix not in ("", "/", "/usr", "/usr/local")]
    folders = [
        folder
        for folder in kept.pop("LD_LIBRARY_PATH", "").split(os.pathsep)
        if folder and not any(map(Path(folder).is_relative_to, prefixes))
    ]
    return kept | ({"LD_LIBRARY_PATH": os.pathsep.join(folders)} if folders else {})
