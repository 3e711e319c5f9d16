"""A ground robot's part in `alight export`, `identify`, `finetune` and `emulate`."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from alight.core.fits import Identifier
from alight.core.tools import Demonstration, Emulated, EmulateOptions, ExportOptions, Tools
from alight.errors import AlightError
from alight.export.parts import Links, camera_part
from alight.geometry import Pose
from alight.ground.gazebo_model import extend_model
from alight.ground.links import parts_of
from alight.plant import PlantSetup, make_simulator
from alight.robots.ground import Asset, Robot
from alight.util.files import make_folder
from alight.worlds.loading import load_world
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

    def identifier(self, robot: Robot) -> Identifier:
        from alight_sim.ground.identification import GroundIdentifier

        return GroundIdentifier(robot)

    def demonstrations(
        self, bag: Any, robot: Robot, task: Any, given: Mapping[str, str]
    ) -> Iterator[Demonstration]:
        from alight_families.ground.bag_cloning import demonstrations

        return demonstrations(bag, task, given)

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
    from alight_families.ground.bag_maps import export_map

    return export_map(options)
