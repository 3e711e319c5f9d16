"""A simulated drive, written as another robot's own nodes and recorder would have left it."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags import rosbag2

from alight.core import messages
from alight.core.messages import READING_TYPES, TWIST_STAMPED, Fields
from alight.core.transforms import TF_MESSAGE, Transform
from alight.ground.courses import Floor
from alight.loop import Moment, drive
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.recording import cdr
from alight.robots import Robot
from alight.worlds.world import World
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_sim.ground.operator import ScriptedOperator

Row = tuple[float, str, str, Fields]
"""Seconds, topic, type and message."""
_EPOCH = 1_700_000_000


def driven(world: World, robot: Robot, seconds: float, seed: int = 0) -> list[Moment]:
    """By the scripted operator, from one place to another."""
    pilot = NavPilot(None, robot, PilotOptions(picks_goals=True, seed=seed))
    with closing(make_simulator("fast", PlantSetup(robot, world, True))) as simulator:
        simulator.reset([Floor(world, robot).central_start()], seed)
        pilot.start()
        moments = drive(simulator, pilot, ScriptedOperator(world, robot, seed))
        return list(islice(moments, round(seconds / pilot.period)))


def rows_of(moments: Iterable[Moment], robot: Robot) -> Iterator[Row]:
    """In a namespace, with no goals, with odometry only in TF, and with the lidar on a mast that
    is itself turned. The driver's gamepad streams zeros while it is idle."""
    lidar, mast = robot.lidar, Transform.of_rpy((0.05, 0.02, 0.1), (0.0, 0.0, 0.7))
    mount = Transform.of_rpy((lidar.x, lidar.y, 0.2), (math.pi * lidar.upside_down, 0.0, lidar.yaw))
    links = [
        messages.transform_fields(0, "bot/base_footprint", "bot/mast", *mast),
        messages.transform_fields(0, "bot/mast", "bot/lidar", *mast.inverse().compose(mount)),
    ]
    yield 0.0, "/tf_static", TF_MESSAGE, {"transforms": links}
    for time, readings, operator, _, _ in moments:
        if (odom := readings.odom) is not None:
            frames, pose = ("bot/odom", "bot/base_footprint"), (odom.position, odom.orientation)
            link = messages.transform_fields(_EPOCH + odom.stamp, *frames, *pose)
            yield time, "/tf", TF_MESSAGE, {"transforms": [link]}
        if (scan := readings.scan) is not None:
            header = {"header": messages.header(_EPOCH + scan.stamp, "bot/lidar")}
            yield (
                time,
                "/bot/front_laser",
                READING_TYPES["scan"],
                messages.scan_fields(scan) | header,
            )
        twist = messages.stamped_twist_fields(operator.teleop or Command(), _EPOCH + time)
        yield time, "/bot/joy_vel", TWIST_STAMPED, twist


def write_bag(path: Path, rows: Iterable[Row], storage: str = "SQLITE3") -> Path:
    connections: dict[str, Any] = {}
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage]) as bag:
        for time, topic, kind, fields in rows:
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=cdr.typestore())
            nanoseconds = _EPOCH * 10**9 + round(time * 1e9)
            bag.write(connections[topic], nanoseconds, cdr.serialise(kind, fields))
    return path
