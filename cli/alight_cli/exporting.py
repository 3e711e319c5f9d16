"""What `alight export` does, for each format."""

import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.export import sdf
from alight.export.markup import document
from alight.export.parts import parts_of
from alight.export.solids import scenery_of, walker_parts
from alight.export.urdf import to_urdf
from alight.geometry import Pose
from alight.ground.courses import Floor
from alight.ground.logs import read_drive
from alight.ground.mapping import map_of
from alight.recording.reader import RecordingReader
from alight.robots import AnyRobot, Quadrotor, Robot, load_robot, of_family
from alight.tasks.swarm.places import pads_in
from alight.util.files import make_folder
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight.util.paths import user_path
from alight.worlds import World, load_world
from alight.worlds.room import Room, is_generated_room, load_room, parse_density
from alight.worlds.ros_map import map_files, write_map
from alight_policies.runtime.policy import load_policy, shipped_names


def names_a_policy(source: str | None) -> bool:
    name = (source or "").lower()
    return name in shipped_names() or name.endswith(".onnx")


@dataclass(frozen=True)
class Export:
    """The command's options."""

    source: str | None
    out: Path
    robot: str | None
    world: str | None
    density: str | None
    seed: int
    given: dict[str, str]
    force: bool

    def map(self) -> dict[str, Any]:
        if self.source is None or self.world or self.density:
            raise AlightError("--to map needs a recording or a bag, and takes no --world")
        is_file = self.out.suffix.lower() in (".yaml", ".yml")
        path, source = self.out if is_file else self.out / "map.yaml", user_path(self.source)
        check_outputs(files := map_files(path), self.force)
        log = read_drive(source, self.given, needs_commands=False)
        robot = load_robot(self.robot) if self.robot else _recorded_robot(source)
        grid, is_free, matched = map_of(log, of_family(robot, Robot))
        write_map(path, grid, is_free)
        area = round(float(is_free.sum()) * grid.resolution**2, 1)
        return {
            "files": list(map(str, files)),
            "free_square_metres": area,
            "scans_matched": matched,
        }

    def for_crazyflie(self) -> dict[str, Any]:
        from alight_families.quadrotor.policies import robot_for
        from alight_policies.onboard.project import export_for_crazyflie

        if self.source is None:
            raise AlightError("--to crazyflie needs a policy, as in `alight export swarm-rotor`")
        policy = load_policy(self.source)
        if policy.metadata.robot.family == "ground":
            raise AlightError(
                f"policy {self.source} is for a ground robot, whose computer runs it as it is. "
                "For its robot, add --to urdf, sdf or usd"
            )
        room = self._room(self.world or "4x4x2")
        robot = robot_for(policy, self.robot)
        return export_for_crazyflie(policy, robot, room, self.out, self.force)

    def scene(self, target: str, into_folder: bool) -> dict[str, Any]:
        """`target` is urdf, sdf or usd."""
        robot = self._robot()
        world = self._world(robot)
        if (named := robot or world) is None:
            raise AlightError("nothing to export. Give a robot, --world, or both")
        stem = re.sub(r"[^\w-]+", "_", named.name)
        path = self.out / f"{stem}.{target}" if into_folder else self.out
        self._check_is_no_source(path, robot)
        # A URDF holds one body, so a world that comes with a robot gets a file of its own.
        is_two = target == "urdf" and robot and world
        files = [path, path.with_stem(f"{path.stem}_world")] if is_two else [path]
        check_outputs(files, self.force)
        start = self._start(robot, world)
        if target == "usd":
            from alight.export.usd import write_stage

            make_folder(path.parent)
            write_stage(robot, world, path, start)
        else:
            texts = _urdfs(robot, world) if target == "urdf" else [_sdf(robot, world, start)]
            pairs = zip(files, texts, strict=True)
            write_outputs({file: sealed(file, text.encode()) for file, text in pairs})
        return {"files": list(map(str, files))}

    def _check_is_no_source(self, path: Path, robot: AnyRobot | None) -> None:
        """Not even by force: a stage references these files, and would then reference itself."""
        if self.world and path.resolve() == user_path(self.world).resolve():
            raise AlightError(f"{path} is the world itself. Choose another --out")
        if isinstance(robot, Robot) and robot.asset and path.resolve() == robot.asset.usd.resolve():
            raise AlightError(f"{path} is the robot's own asset. Choose another --out")

    def _robot(self) -> AnyRobot | None:
        if self.source and names_a_policy(self.source):
            return load_robot(self.robot) if self.robot else load_policy(self.source).metadata.robot
        if self.source and self.robot:
            raise AlightError(f"{self.source} and --robot both name a robot. Leave out one")
        return load_robot(name) if (name := self.source or self.robot) else None

    def _world(self, robot: AnyRobot | None) -> World | Room | None:
        name = self.world
        if name and (isinstance(robot, Quadrotor) or (robot is None and is_generated_room(name))):
            return self._room(name)
        if self.density is not None:
            raise AlightError("--density is for a swarm's room, such as --world 4x4x2")
        # Generated worlds are sized, and stages sliced, for a robot.
        sized_for = robot or load_robot("turtlebot3")
        return load_world(name, of_family(sized_for, Robot), self.seed) if name else None

    def _room(self, name: str) -> Room:
        try:
            share = parse_density(self.density or "0")
        except ValueError as error:
            raise AlightError(f"--density: {error}") from error
        return load_room(name, share if share or is_generated_room(name) else None, self.seed)

    def _start(self, robot: AnyRobot | None, world: World | Room | None) -> Pose:
        if isinstance(robot, Robot) and isinstance(world, World):
            return Floor(world, robot).central_start()
        if isinstance(robot, Quadrotor) and isinstance(world, Room):
            pad = pads_in(world, 1, robot.radius, np.random.default_rng(self.seed))[0]
            return Pose(*pad[:2].tolist())
        return Pose()


def _recorded_robot(source: Path) -> AnyRobot:
    with closing(RecordingReader(source if source.is_dir() else source.parent)) as reader:
        if next(reader.steps(), None) is None:
            raise AlightError(f"{source} does not say where its robot's lidar sits. Add --robot")
        return reader.robot()


def _sdf(robot: AnyRobot | None, world: World | Room | None, start: Pose) -> str:
    models = [sdf.robot_model(robot, start)] if robot else []
    if world is None:
        return document(sdf.sdf_of(*models))
    (element := sdf.world_element(world)).extend(models)
    return document(sdf.sdf_of(element))


def _urdfs(robot: AnyRobot | None, world: World | Room | None) -> list[str]:
    texts = [to_urdf(robot.name, parts_of(robot))] if robot else []
    if world is not None:
        walkers = walker_parts(world.walkers) if isinstance(world, World) else []
        texts.append(to_urdf(world.name, [scenery_of(world), *walkers]))
    return texts
