"""Finding and reading robot files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, SerializeAsAny

from alight.core.family import Family, families, family_named, family_of, only_family
from alight.errors import AlightError, mistyped, suggest
from alight.robots.model import RobotModel
from alight.util.files import check_format, read_yaml
from alight.util.paths import is_file, user_path
from alight.util.settings import lower_keys, validate

FORMAT = 1
DEFAULT_ROBOT = "turtlebot3"
"""Of the commands and nodes that are given neither a robot nor anything that implies one."""
Model = TypeVar("Model", bound=RobotModel)
_LONGEST_CHAIN = 100  # Of files that extend one another.


def _presets_of(family: Family) -> set[str]:
    return {path.stem for path in family.presets.glob("*.yaml")}


def preset_names() -> list[str]:
    return sorted(name for each in families() for name in _presets_of(each))


def load_robot(name: str | Path) -> Any:
    """A preset by its name, or a YAML file by its path, as its family's RobotModel."""
    path = _locate(str(name), Path())
    robot = robot_from({"name": path.stem} | _read(path, ()), f"robot file {path}")
    try:
        robot.check_as_typed()
    except ValueError as error:
        raise AlightError(f"robot file {path}: {error}") from error
    return robot


def robot_from(values: dict[str, Any], source: str) -> RobotModel:
    claims = (each.name for each in families() if each.claims(values))
    name = str(values["family"]).lower() if "family" in values else next(claims, "")
    try:
        model = family_named(name).robot_model
    except AlightError as error:
        raise AlightError(f"{source}: {error}, or install its package") from error
    return validate(model, values | {"family": name}, source)


def changed(robot: Model, *changes: Mapping[str, Any]) -> Model:
    """With those keys, as if each of `changes` were a file that extends the one before."""
    if not any(changes):
        return robot
    values = robot.model_dump()
    for each in changes:
        values |= {key: _override(key, values.get(key), value) for key, value in each.items()}
    return validate(type(robot), values, f"what was learned of {robot.name}")


def _of_its_family(value: Any) -> Any:
    return robot_from(value, "its robot") if isinstance(value, dict) else value


AnyRobot = Annotated[SerializeAsAny[RobotModel], BeforeValidator(_of_its_family)]
"""A robot of any family, also as a field of other settings."""


def of_family(robot: RobotModel, model: type[Model]) -> Model:
    """The same robot, or an error if it is of another family."""
    if isinstance(robot, model):
        return robot
    needed = family_named(model.model_fields["family"].default)
    raise AlightError(
        f"{robot.name} is a {robot.family} robot, and {needed.system} needs a {needed.name} robot. "
        f"Use {family_of(robot).system}"
    )


def _locate(name: str, folder: Path) -> Path:
    if family := only_family(lambda each: name.lower() in _presets_of(each), f"a preset {name}"):
        return family.presets / f"{name.lower()}.yaml"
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
    asset = lower_keys(values.get("asset"))
    if isinstance(asset, dict) and isinstance(asset.get("usd"), str):
        values["asset"] = asset | {"usd": (path.parent / user_path(asset["usd"])).resolve()}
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
    replaced = set(lower_keys(new))
    if key == "footprint" and replaced & {"radius", "length", "width"}:
        # A new shape replaces the other kind of shape.
        replaced |= {"length", "width"} if "radius" in replaced else {"radius"}
    # A key that is spelt as before keeps its place, which may be the order of joints.
    return {x: old[x] for x in old if x in new or str(x).lower() not in replaced} | new
