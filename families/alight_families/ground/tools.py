"""A ground robot's part in `alight export`, `identify` and `emulate`."""

import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from alight.core.tools import Emulated, EmulateOptions, ExportOptions, Tools
from alight.errors import AlightError
from alight.export.parts import Links, camera_part
from alight.geometry import Pose
from alight.ground.gazebo_model import extend_model
from alight.ground.links import parts_of
from alight.plant import PlantSetup, make_simulator
from alight.robots.ground import Asset, Robot
from alight.robots.loading import load_robot, of_family
from alight.util.files import make_folder
from alight.util.outputs import check_outputs
from alight.util.paths import user_path
from alight.worlds.loading import load_world
from alight.worlds.ros_map import map_files, write_map
from alight.worlds.world import World
from alight_hardware.fitting import fitted


class GroundTools(Tools):
    def links(self, robot: Robot) -> Links:
        return Links(
            parts := parts_of(robot),
            reach=max(robot.height, robot.lidar.z),
            frames=[camera_part(robot.camera, robot.height)] if robot.camera else [],
            extend_sdf=partial(extend_model, robot, parts),
            asset=robot.asset.usd if robot.asset else None,
            graft_asset=partial(_graft_asset, robot, robot.asset) if robot.asset else None,
        )

    def world(self, robot: Robot, options: ExportOptions) -> World:
        if options.density is not None:
            raise AlightError("--density is for a swarm's room, such as --world 4x4x2")
        return load_world(options.world or "", robot, options.seed)

    def start(self, robot: Robot, world: World, options: object) -> Pose:
        from alight.ground.courses import Floor

        return Floor(world, robot).central_start()

    def exporters(self) -> Mapping[str, Callable[[ExportOptions], dict[str, Any]]]:
        return {"map": _export_map}

    def identify(self, robot: Robot, log: Path, test: Path | None, given: Mapping[str, str]) -> Any:
        from alight.ground.logs import read_drive
        from alight_sim.ground.identification import identify_ground

        drive = read_drive(log, given)
        return identify_ground(drive, robot, read_drive(test, given) if test else None)

    def emulate(self, robot: Robot, options: EmulateOptions, stack: ExitStack) -> Emulated:
        from alight_hardware.emulators.ground.bench import GroundBench
        from alight_hardware.emulators.ground.chassis import for_emulation
        from alight_policies.runtime.policy import shipped_names

        robot = fitted(robot, options.devices)
        if options.drones or options.firmware:
            raise AlightError(f"{robot.name} is a ground robot. Leave out the drones' options")
        robot.drivers.check_any(robot.name)
        world = load_world(options.world or "clutter", robot, options.seed)
        setup = for_emulation(PlantSetup(robot, world, window=options.window))
        simulator = stack.enter_context(closing(make_simulator(options.plant, setup)))
        simulator.reset([self.start(robot, world, options)], options.seed)
        ports = options.ports or stack.enter_context(tempfile.TemporaryDirectory(None, "alight-"))
        folder = make_folder(Path(ports)).absolute()
        bench = GroundBench(simulator, robot, folder, options.faults, options.seed)
        stack.callback(bench.close)
        if len(bench.addresses) < 2:
            return Emulated(bench.step, bench.tick, "drivers", bench.addresses)
        policy = {} if f"nav-{robot.name}" in shipped_names() else {"policy": "none"}
        return Emulated(bench.step, bench.tick, "nav", policy | bench.addresses)


def _graft_asset(robot: Robot, asset: Asset, stage: Any, path: str) -> Any:
    from alight.ground.usd_asset import graft_robot

    return graft_robot(stage, path, robot, asset)


def _export_map(options: ExportOptions) -> dict[str, Any]:
    from alight.ground.logs import read_drive
    from alight.ground.mapping import map_of

    if options.source is None or options.world or options.density:
        raise AlightError("--to map needs a recording or a bag, and takes no --world")
    out, source = options.out, user_path(options.source)
    path = out if out.suffix.lower() in (".yaml", ".yml") else out / "map.yaml"
    check_outputs(files := map_files(path), options.force)
    log = read_drive(source, options.given, needs_commands=False)
    robot = load_robot(options.robot) if options.robot else _recorded_robot(source)
    grid, is_free, matched = map_of(log, of_family(robot, Robot))
    write_map(path, grid, is_free)
    area = round(float(is_free.sum()) * grid.resolution**2, 1)
    return {"files": list(map(str, files)), "free_square_metres": area, "scans_matched": matched}


def _recorded_robot(source: Path) -> Any:
    from alight.recording.reader import RecordingReader

    with closing(RecordingReader(source if source.is_dir() else source.parent)) as reader:
        if next(reader.steps(), None) is None:
            raise AlightError(f"{source} does not say where its robot's lidar sits. Add --robot")
        return reader.robot()
