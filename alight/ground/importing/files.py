"""From a URDF, xacro, SDF or USD file to a robot file that loads."""

import os
from collections.abc import Mapping
from pathlib import Path

from alight.errors import AlightError
from alight.ground.importing.draft import Draft
from alight.ground.importing.drafting import draft_robot
from alight.ground.importing.kinds import OMNI, lacking
from alight.ground.importing.model import Model, UnfitError
from alight.ground.importing.sdf import sdf_models
from alight.ground.importing.urdf import read_urdf
from alight.ground.importing.wheels import Undercarriage, undercarriage_of
from alight.robots.loading import robot_from
from alight.util.files import read_text
from alight.util.macros import LARGEST, MacroError
from alight.util.paths import is_file
from alight.util.xml_text import parse_xml
from alight.worlds.sdf.poses import UnreadableError
from alight.worlds.world import USD_SUFFIXES

SUFFIXES = (".urdf", ".xacro", ".xml", ".sdf", ".world", ".config", "", *USD_SUFFIXES)
"""A model's folder has none."""


def draft_from(source: Path, folder: Path, arguments: Mapping[str, str] | None = None) -> Draft:
    """`folder` is where the draft will lie: it names a USD asset relative to that."""
    draft = Draft(f"`alight import` from {source.name}")
    try:
        if source.suffix.lower() in USD_SUFFIXES:
            if arguments:
                raise UnfitError("arguments are for a xacro file. Leave them out")
            _draft_usd(draft, source, folder)
        else:
            draft_robot(draft, *_only_robot(_models_in(source, arguments or {})))
    except (UnfitError, MacroError, UnreadableError) as error:
        raise AlightError(f"cannot import {source}: {error}") from error
    check_draft(draft, f"cannot import {source}")
    return draft


def check_draft(draft: Draft, source: str) -> None:
    try:
        robot_from(draft.values(), source)
    except AlightError as error:
        raise AlightError(
            f"{error}. Check its units (metres and kilograms, a mesh's scale, a stage's "
            "metersPerUnit), and that z is up"
        ) from error


def _models_in(source: Path, arguments: Mapping[str, str]) -> list[Model]:
    """What a file holds decides its format, since .xacro and .xml may be either."""
    if source.name.lower() == "model.config":
        source = source.parent
    if source.is_dir():
        if not any(is_file(source / name) for name in ("model.config", "model.sdf")):
            raise UnfitError("it is a folder with no model.config or model.sdf. Give a file in it")
        return sdf_models(source, arguments)
    text = read_text(source, "robot", LARGEST)
    if parse_xml(text, f"robot {source}", {}).tag == "sdf":
        return sdf_models(source, arguments)
    return [read_urdf(source, text, arguments)]


def _draft_usd(draft: Draft, source: Path, folder: Path) -> None:
    from alight.ground.importing.usd import UsdRobots

    model, wheels = _only_robot(list(UsdRobots(source).models()))
    lidar = draft_robot(draft, model, wheels)
    path = Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()
    draft.put("asset.usd", f"./{path}" if path.startswith("~") else path, True)
    for side, own in (("left", wheels.left), ("right", wheels.right)):
        draft.put(f"asset.{side}_wheels", [wheel.joint.name for wheel in own], not wheels.doubt)
    if lidar in model.frames:  # Newton does not know the types of Isaac Sim's sensors.
        draft.put("asset.lidar", lidar, True)
    elif lidar:
        draft.notes.append(f"`asset` cannot name {lidar}, so rays start where `lidar` says")


def _only_robot(models: list[Model]) -> tuple[Model, Undercarriage]:
    """The other mechanisms of a stage or a world are doors and the like."""
    robots, problems = [], []
    for model in sorted(models, key=lambda each: -len(each.joints)):
        try:
            robots.append((model, undercarriage_of(model)))
        except UnfitError as error:
            problems.append(error)
    if not robots:
        raise problems[0]
    if len(robots) > 1:
        roots = ", ".join(f"{x.name} ({next(iter(x.links))})" for x, _ in robots[:5])
        raise UnfitError(f"it holds {len(robots)} wheeled things: {roots}. Save the robot alone")
    model, wheels = robots[0]
    if wheels.sideways:
        raise lacking(OMNI, wheels.sideways)
    return model, wheels
