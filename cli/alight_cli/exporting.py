"""What `alight export` does for the formats of other simulators: URDF, SDF and USD."""

import re
from pathlib import Path
from typing import Any

from alight.core.family import family_of
from alight.core.tools import ExportOptions, implied_robot, links_of
from alight.errors import AlightError
from alight.export import sdf
from alight.export.markup import document
from alight.export.solids import scenery_of, walker_parts
from alight.export.urdf import to_urdf
from alight.geometry import Pose
from alight.robots.loading import load_robot
from alight.robots.model import RobotModel
from alight.util.files import make_folder
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight.util.paths import user_path
from alight.worlds.world import World
from alight_policies.runtime.policy import load_policy, shipped_names


def names_a_policy(source: str | None) -> bool:
    name = (source or "").lower()
    return name in shipped_names() or name.endswith(".onnx")


def export_scene(options: ExportOptions, target: str, into_folder: bool) -> dict[str, Any]:
    """`target` is urdf, sdf or usd."""
    robot = _robot(options)
    world = _world(options, robot)
    if (named := robot or world) is None:
        raise AlightError("nothing to export. Give a robot, --world, or both")
    stem = re.sub(r"[^\w-]+", "_", named.name)
    path = options.out / f"{stem}.{target}" if into_folder else options.out
    _check_is_no_source(path, options.world, robot)
    # A URDF holds one body, so a world that comes with a robot gets a file of its own.
    is_two = target == "urdf" and robot and world
    files = [path, path.with_stem(f"{path.stem}_world")] if is_two else [path]
    check_outputs(files, options.force)
    start = family_of(robot).tools().start(robot, world, options) if robot and world else Pose()
    if target == "usd":
        from alight.export.usd import write_stage

        make_folder(path.parent)
        write_stage(robot, world, path, start)
    else:
        texts = _urdfs(robot, world) if target == "urdf" else [_sdf(robot, world, start)]
        write_outputs({x: sealed(x, text.encode()) for x, text in zip(files, texts, strict=True)})
    return {"files": list(map(str, files))}


def _check_is_no_source(path: Path, world: str | None, robot: RobotModel | None) -> None:
    """Not even by force: a stage references these files, and would then reference itself."""
    if world and path.resolve() == user_path(world).resolve():
        raise AlightError(f"{path} is the world itself. Choose another --out")
    if robot and (asset := links_of(robot).asset) and path.resolve() == asset.resolve():
        raise AlightError(f"{path} is the robot's own asset. Choose another --out")


def _robot(options: ExportOptions) -> RobotModel | None:
    source, name = options.source, options.robot
    if source and names_a_policy(source):
        return load_robot(name) if name else load_policy(source).metadata.robot
    if source and name:
        raise AlightError(f"{source} and --robot both name a robot. Leave out one")
    return load_robot(name) if (name := source or name) else None


def _world(options: ExportOptions, robot: RobotModel | None) -> World | None:
    if not options.world:
        if options.density is not None:
            raise AlightError("--density is for a room, such as --world 4x4x2")
        return None
    # Generated worlds are sized, and stages sliced, for a robot.
    sized_for = robot or load_robot(implied_robot(options._asdict()))
    return family_of(sized_for).tools().world(sized_for, options)


def _sdf(robot: RobotModel | None, world: World | None, start: Pose) -> str:
    models = [sdf.robot_model(links_of(robot), start)] if robot else []
    if world is None:
        return document(sdf.sdf_of(*models))
    (element := sdf.world_element(world)).extend(models)
    return document(sdf.sdf_of(element))


def _urdfs(robot: RobotModel | None, world: World | None) -> list[str]:
    texts = [to_urdf(robot.name, links_of(robot).parts)] if robot else []
    if world is not None:
        texts.append(to_urdf(world.name, [scenery_of(world), *walker_parts(world.walkers)]))
    return texts
