"""Finding and reading robot files."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from alight.errors import AlightError, mistyped, suggest
from alight.files import check_format, read_yaml
from alight.paths import is_file, user_path
from alight.robots.ground import Robot
from alight.robots.quadrotor import Quadrotor
from alight.settings import validate

FORMAT = 1
AnyRobot = Annotated[Robot | Quadrotor, Field(discriminator="family")]
Family = TypeVar("Family", Robot, Quadrotor)

_LONGEST_CHAIN = 100  # Of files that extend one another.
_PRESETS = Path(__file__).parent / "presets"
_FAMILIES: dict[str, type[Robot | Quadrotor]] = {"ground": Robot, "quadrotor": Quadrotor}


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.yaml"))


def load_robot(name: str | Path) -> AnyRobot:
    """A preset by its name, or a YAML file by its path."""
    path = _locate(str(name), Path())
    robot = robot_from({"name": path.stem} | _read(path, ()), f"robot file {path}")
    # Not in `robot_from`: a recording or a policy that holds such a robot must still open.
    if isinstance(robot, Robot) and (mask := robot.lidar.reversed_mask):
        raise AlightError(
            f"robot file {path}: lidar.masked {list(mask)} hides nearly all that the lidar sees, "
            f"since it runs counter-clockwise. Did you mean {list(mask[::-1])}?"
        )
    return robot


def robot_from(values: dict[str, Any], source: str) -> AnyRobot:
    family = str(values.get("family", "quadrotor" if "motors" in values else "ground")).lower()
    if family not in _FAMILIES:
        raise AlightError(f"{source}: unknown family '{family}': {suggest(family, _FAMILIES)}")
    return validate(_FAMILIES[family], values | {"family": family}, source)


def of_family(robot: AnyRobot, family: type[Family]) -> Family:
    """The same robot, or an error if it is of the other family."""
    if isinstance(robot, family):
        return robot
    if isinstance(robot, Quadrotor):
        raise AlightError(f"{robot.name} is a quadrotor, and nav needs a ground robot. Use swarm")
    raise AlightError(f"{robot.name} is a ground robot, and swarm needs a quadrotor. Use nav")


def _locate(name: str, folder: Path) -> Path:
    if name.lower() in preset_names():
        return _PRESETS / f"{name.lower()}.yaml"
    path = folder / user_path(name)
    if not path.suffix and not is_file(path):
        raise AlightError(
            f"unknown robot '{name}': {suggest(name, preset_names())}, or give a YAML file"
        )
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> dict[str, Any]:
    source = f"robot file {path}"
    values = check_format(read_yaml(path, "robot file"), FORMAT, source)
    if path.resolve() in extended_by:
        raise AlightError(f"{source} extends itself: remove one `extends`")
    if len(extended_by) > _LONGEST_CHAIN:
        raise AlightError(
            f"robot file {extended_by[0]} is over the limit of {_LONGEST_CHAIN} chained `extends`. "
            "Merge some of the files"
        )
    if isinstance(asset := values.get("asset"), dict) and isinstance(asset.get("usd"), str):
        asset["usd"] = (path.parent / user_path(asset["usd"])).resolve()
    if "extends" not in values:
        if slip := next((key for key in values if mistyped(str(key), ("extends",))), None):
            raise AlightError(f"{source}: unknown key '{slip}': did you mean 'extends'?")
        return values
    try:
        base_path = _locate(str(values.pop("extends") or ""), path.parent)
    except AlightError as error:
        raise AlightError(f"{source}, `extends`: {error}") from error
    base = _read(base_path, (*extended_by, path.resolve()))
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
