"""A quadrotor's part in `alight export`, `identify` and `emulate`."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from itertools import product
from pathlib import Path
from typing import Any

from alight.core.fits import Identifier
from alight.core.tools import Emulated, EmulateOptions, ExportOptions, Tools
from alight.errors import AlightError
from alight.export.parts import Links, Part, Shape
from alight.flight.plant import FLIGHT_TICK, SwarmSetup, make_swarm_simulator
from alight.geometry import Pose
from alight.quadrotor.airspace import walls_of
from alight.readings import BASE_FRAME
from alight.robots.loading import load_robot, of_family
from alight.robots.quadrotor import Quadrotor
from alight.tasks.swarm.places import starts_in
from alight.worlds.room import Room, is_generated_room, load_room, parse_density
from alight.worlds.world import Box, World
from alight_hardware.fitting import fitted

_DEFAULT_ROOM, _WALL_THICKNESS, _MOCAP_TICKS = "4x4x2", 0.1, 2


class QuadrotorTools(Tools):
    def claims(self, options: Mapping[str, Any]) -> bool:
        is_room = is_generated_room(options["world"] or "")
        return is_room or any(map(options.get, ("drones", "firmware", "mocap")))

    def links(self, robot: Quadrotor) -> Links:
        return Links([_airframe(robot)], rest_height=robot.radius)

    def world(self, robot: Quadrotor, options: ExportOptions) -> World:
        """A room, whose walls and ceiling are obstacles like any other."""
        room = _room(options.world, options.seed, options.density)
        walls = [x._replace(bottom=0) for x in walls_of(room, _WALL_THICKNESS, room.height)]
        plan = walls[2].x, walls[0].y, 0, walls[2].length, walls[0].width
        ceiling = Box(*plan, room.height, room.height + _WALL_THICKNESS)
        return World(room.name, room.bounds, (*room.obstacles, *walls, ceiling))

    def start(self, robot: Quadrotor, world: World, options: ExportOptions) -> Pose:
        room = _room(options.world, options.seed, options.density)
        return Pose(*starts_in(room, 1, robot.radius, options.seed)[0, :2].tolist())

    def exporters(self) -> Mapping[str, Callable[[ExportOptions], dict[str, Any]]]:
        return {"crazyflie": _export_for_crazyflie}

    def identify(
        self, robot: Quadrotor, log: Path, test: Path | None, given: Mapping[str, str]
    ) -> Any:
        from alight.quadrotor.logs import read_flights
        from alight_sim.quadrotor.identification import identify_flight

        flights = read_flights(log, given)
        return identify_flight(flights, robot, read_flights(test, given) if test else None)

    def identifier(self, robot: Quadrotor) -> Identifier:
        from alight_sim.quadrotor.identification import SwarmIdentifier

        return SwarmIdentifier(robot)

    def emulate(self, robot: Quadrotor, options: EmulateOptions, stack: ExitStack) -> Emulated:
        from alight_hardware.emulators.quadrotor.bench import SwarmBench

        robot = fitted(robot, options.devices)
        if options.faults.miswired or options.ports:
            raise AlightError("--fault and --ports are for a ground robot. Leave them out")
        room, count = _room(options.world, options.seed), options.drones or 2
        setup = SwarmSetup(robot, room, count, window=options.window, has_autopilot=False)
        simulator = stack.enter_context(closing(make_swarm_simulator(options.plant, setup)))
        simulator.reset(starts_in(room, count, robot.radius, options.seed), options.seed)
        bench = SwarmBench(simulator, robot, options.faults, options.udp_port, options.firmware)
        stack.callback(bench.close)
        cameras = robot.drivers.mocap and _motion_capture(simulator.names, options.namespace, stack)

        def step() -> None:
            bench.step()
            if cameras and round(bench.time / FLIGHT_TICK) % _MOCAP_TICKS == 0:
                cameras.publish(simulator.truth().states)

        world = {"world": options.world or _DEFAULT_ROOM}
        return Emulated(step, bench.tick, "swarm", world | bench.addresses)


def _room(name: str | None, seed: int, density: str | None = None) -> Room:
    try:
        share, name = parse_density(density or "0"), name or _DEFAULT_ROOM
    except ValueError as error:
        raise AlightError(f"--density: {error}") from error
    return load_room(name, share if share or is_generated_room(name) else None, seed)


def _motion_capture(names: Any, namespace: str, stack: ExitStack) -> Any:
    from alight_families.quadrotor.mocap import MotionCapture
    from alight_ros.running import ros_session

    stack.enter_context(ros_session(True, ["emulate"]))
    return MotionCapture(names, namespace)


def _export_for_crazyflie(options: ExportOptions) -> dict[str, Any]:
    from alight_policies.onboard.project import export_for_crazyflie
    from alight_policies.runtime.policy import load_policy

    if options.source is None:
        raise AlightError("--to crazyflie needs a policy, as in `alight export swarm-rotor`")
    policy = load_policy(options.source)
    if not isinstance(trained_on := policy.metadata.robot, Quadrotor):
        raise AlightError(
            f"policy {options.source} is for a {trained_on.family} robot, whose computer runs it "
            "as it is. For its robot, add --to urdf, sdf or usd"
        )
    room = _room(options.world, options.seed, options.density)
    robot = of_family(load_robot(options.robot), Quadrotor) if options.robot else trained_on
    return export_for_crazyflie(policy, robot, room, options.out, options.force)


def _airframe(robot: Quadrotor) -> Part:
    arm, offset = robot.arm, robot.arm / math.sqrt(2)
    bar, disc, height = (2 * arm, arm / 8, arm / 8), (arm, arm, arm / 20), arm / 10
    arms = [Shape("box", bar, rpy=(0, 0, yaw)) for yaw in (math.pi / 4, -math.pi / 4)]
    hubs = product((offset, -offset), repeat=2)
    rotors = [Shape("cylinder", disc, (x, y, height)) for x, y in hubs]
    hull = Shape("sphere", (2 * robot.radius,) * 3)
    return Part(BASE_FRAME, robot.mass, robot.inertia, collisions=(hull,), visuals=(*arms, *rotors))
