"""Finding and reading robot files."""

from pathlib import Path
from typing import Any

from alight.errors import AlightError, suggest
from alight.files import read_yaml
from alight.robots.description import FORMAT, Robot
from alight.settings import validate

_PRESETS = Path(__file__).parent / "presets"


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def load_robot(name: str | Path) -> Robot:
    """A preset by its name, or a YAML file by its path."""
    path = _locate(str(name), Path())
    return validate(Robot, {"name": path.stem} | _read(path, ()), f"robot file {path}")


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in preset_names():
        return _PRESETS / f"{name.lower()}.yaml"
    path = folder / Path(name).expanduser()
    if not path.suffix and not path.is_file():
        raise AlightError(
            f"unknown robot '{name}': {suggest(name, preset_names())}, or give a YAML file"
        )
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in extended_by:
        raise AlightError(f"robot file {path} extends itself: remove one `extends`")
    values = read_yaml(path, "robot file")
    if str(values.get("format")).isdecimal():
        values["format"] = int(values["format"])
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise AlightError(
            f"robot file {path} has format {values['format']}, and this alight reads up to "
            f"{FORMAT}: upgrade alight"
        )
    if "extends" not in values:
        return values
    base = _read(_locate(str(values.pop("extends")), path.parent), (*extended_by, path.resolve()))
    base.pop("name", None)
    return base | {key: _override(key, base.get(key), value) for key, value in values.items()}


def _override(key: str, old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    if key == "footprint" and new.keys() & {"radius", "length", "width"}:
        # A new shape replaces the other kind of shape.
        dropped = {"length", "width"} if "radius" in new else {"radius"}
        old = {name: value for name, value in old.items() if name not in dropped}
    return old | new
