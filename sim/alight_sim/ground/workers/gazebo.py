"""A Gazebo server inside this process, which therefore cannot outlive it."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gz.math import Pose3d, Vector3d
from gz.msgs.contacts_pb2 import Contacts
from gz.msgs.laserscan_pb2 import LaserScan
from gz.msgs.twist_pb2 import Twist
from gz.sim import Joint, Link, Model, TestFixture, World, world_entity
from gz.transport import Node

_NANOSECONDS = 10**9
_TICK = _NANOSECONDS // 50
_SETTLING_TICKS = 5
_ABOVE_THE_FLOOR = 0.004
_RENDERING_SECONDS = 60.0


def _stamp(message: Any) -> int:
    return int(message.header.stamp.sec * _NANOSECONDS + message.header.stamp.nsec)


class Engine:
    """Entities can only be reached while the server steps, so changes wait in `_chores`."""

    def __init__(self, staging: dict[str, Any]) -> None:
        self._staging, self._steps = staging, int(staging["steps_per_tick"])
        self._scan_period = round(staging["scan_period"] * _NANOSECONDS)
        self._now = self._step = 0
        self._chores: list[Callable[[Any], None]] = [self._find_entities]
        self._robot: Any = None
        self._ramp: tuple[Sequence[float], Sequence[float]] = (0, 0), (0, 0)
        self._state: tuple[list[float], list[float]] = [], []
        self._touched_at = self._reported_until = 0
        self._scanned, self._scan = threading.Condition(), LaserScan()
        display = os.environ.pop("DISPLAY", "")  # Without one, it renders through EGL.
        self._start_server()
        if self._robot is None:
            raise ValueError("Gazebo could not load the world")
        self._window: subprocess.Popen[bytes] | None = None
        if staging["window"]:
            self._window = subprocess.Popen(
                ["gz", "sim", "-g"], env=os.environ | {"DISPLAY": display}
            )

    def put(self, pose: Sequence[float]) -> None:
        """Returns once the lidar has seen the new place."""

        def place(entities: Any) -> None:
            self._robot.set_world_pose_cmd(entities, Pose3d(pose[0], pose[1], 0, 0, 0, pose[2]))
            self._base.set_linear_velocity(entities, Vector3d())
            self._base.set_angular_velocity(entities, Vector3d())
            for joint in (*self._wheels[0], *self._wheels[1]):
                joint.reset_velocity(entities, [0.0])

        for _ in range(2):  # The drive acts on its last command for one more step.
            self._chores.append(place)
            self.roll((0, 0), (0, 0))
        for _ in range(max(_SETTLING_TICKS, self._scan_period // _TICK + 1)):
            self.roll((0, 0), (0, 0))
        self.scan()
        self._reported_until = self._now

    def put_walkers(self, positions: Sequence[Sequence[float]]) -> None:
        def place(entities: Any) -> None:
            for walker, (x, y) in zip(self._walkers, positions, strict=True):
                walker.set_world_pose_cmd(entities, Pose3d(x, y, 0, 0, 0, 0))

        self._chores.append(place)

    def roll(self, before: Sequence[float], after: Sequence[float]) -> list[Any]:
        self._ramp, self._step = (before, after), 0
        self._server.run(True, self._steps, False)
        self._now += _TICK
        touched = (touched_at := self._touched_at) > self._reported_until
        self._reported_until = max(self._reported_until, touched_at)
        return [*self._state, touched]

    def until_next_scan(self) -> float:
        return (self._scan_period - self._now % self._scan_period) / _NANOSECONDS

    def scan(self) -> tuple[float, list[float]]:
        """The age and ranges of the last one that was due. It is rendered by another thread."""
        due = self._now - self._now % self._scan_period
        with self._scanned:
            if not self._scanned.wait_for(lambda: _stamp(self._scan) >= due, _RENDERING_SECONDS):
                raise ValueError(
                    "Gazebo's lidar renders nothing. Install EGL: on Debian and Ubuntu, "
                    "libegl-mesa0 and libgl1-mesa-dri"
                )
            return (self._now - _stamp(self._scan)) / _NANOSECONDS, list(self._scan.ranges)

    def close(self) -> None:
        if self._window is not None:
            self._window.terminate()

    def _start_server(self) -> None:
        self._node = Node()
        self._commands = self._node.advertise("/cmd_vel", Twist)
        self._node.subscribe(LaserScan, "/scan", self._on_scan)
        self._node.subscribe(Contacts, "/contact", self._on_contacts)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "world.sdf")
            path.write_text(self._staging["sdf"], encoding="utf-8")
            self._fixture = TestFixture(str(path))
            self._fixture.on_pre_update(self._before_step)
            self._fixture.on_post_update(self._after_step)
            self._fixture.finalize()
            self._server = self._fixture.server()
            self.roll((0, 0), (0, 0))

    def _find_entities(self, entities: Any) -> None:
        world, staging = World(world_entity(entities)), self._staging
        if not (entity := world.model_by_name(entities, staging["model"])):
            return
        self._robot = robot = Model(entity)
        self._base = Link(robot.canonical_link(entities))
        self._walkers = [Model(world.model_by_name(entities, name)) for name in staging["walkers"]]
        self._wheels = [
            [Joint(robot.joint_by_name(entities, name)) for name in side]
            for side in staging["wheels"]
        ]
        for joint in (*self._wheels[0], *self._wheels[1]):
            joint.enable_velocity_check(entities, True)

    def _before_step(self, _: Any, entities: Any) -> None:
        while self._chores:
            self._chores.pop(0)(entities)
        self._step += 1
        # The drive acts on a command one step later, so it is given the next step's.
        share, radius = min((self._step + 1) / self._steps, 1), self._staging["wheel_radius"]
        left, right = (radius * (a + share * (b - a)) for a, b in zip(*self._ramp, strict=True))
        command = Twist()
        command.linear.x = (left + right) / 2
        command.angular.z = (right - left) / self._staging["track"]
        self._commands.publish(command)

    def _after_step(self, _: Any, entities: Any) -> None:
        if self._step == self._steps and self._robot is not None:
            pose = self._base.world_pose(entities)
            spins = [
                sum((joint.velocity(entities) or [0.0])[0] for joint in side) / len(side)
                for side in self._wheels
            ]
            self._state = [pose.x(), pose.y(), pose.yaw()], spins

    def _on_scan(self, scan: Any) -> None:
        with self._scanned:
            self._scan = scan
            self._scanned.notify()

    def _on_contacts(self, contacts: Any) -> None:
        if any(point.z > _ABOVE_THE_FLOOR for each in contacts.contact for point in each.position):
            self._touched_at = _stamp(contacts)
