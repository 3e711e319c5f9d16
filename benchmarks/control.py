"""From `scan` to `cmd_vel` through the real pilot, against a node that answers with zeros.

This script is the robot: a TurtleBot3 in the fast simulator, with a lidar of 360 beams at 10 Hz, so
that the policy acts on every scan. The pilot picks its goals, plans and records. The echo gets each
scan half a period later, and hears the same odometry in between. It is all done twice, the second
time with a learner that trains throughout. Memory is the pilot's and its planner's together, with
the libraries that both have mapped counted once.
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import READING_TYPES, STRING, TWIST_STAMPED, Message
from alight.errors import AlightError, exit_on_wrong_input
from alight.ground.courses import Floor
from alight.plant import TICK, PlantSetup, make_simulator
from alight.util.progress import progress_bar
from alight.worlds import load_world
from alight_cli.output import json_option, report
from alight_cli.practice import Rehearsal
from alight_families.ground.episodes import GroundEpisodes
from alight_families.ground.launch import NavArguments
from alight_policies.finetuning.recipes import RESIDUAL_RECIPE
from alight_policies.runtime.policy import load_policy
from alight_ros.conversion import to_message
from alight_ros.running import ros_session
from alight_ros.systems.processes import RunningSystem
from alight_ros.topics import Publisher, subscribe

_POLICY, _WORLD = "nav-turtlebot3", "clutter"
_PATIENCE, _LONGEST, _SETTLING = 60.0, 0.25, 0.004
_BACKLOG_SECONDS = 2000.0  # Of experience, so that the learner never catches up.
_QUEUED = 30
_ECHO = """
import rclpy
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

rclpy.init()
node = rclpy.create_node("echo", namespace="echo")
publisher, answer = node.create_publisher(TwistStamped, "cmd_vel", 10), TwistStamped()
node.create_subscription(
    LaserScan, "scan", lambda _: publisher.publish(answer), qos_profile_sensor_data
)
node.create_subscription(Odometry, "/odom", lambda _: None, qos_profile_sensor_data)
rclpy.spin(node)
"""


class Body(Node):
    def __init__(self) -> None:
        super().__init__("body")
        robot = load_policy(_POLICY).metadata.robot
        robot = robot.model_copy(update={"lidar": robot.lidar.model_copy(update={"rate": 10})})
        world = load_world(_WORLD, robot)
        self._simulator = make_simulator("fast", PlantSetup(robot, world))
        self._simulator.reset([Floor(world, robot).central_start()], 0)
        self._simulator.advance(TICK)
        self._odom = Publisher(self, READING_TYPES["odom"], "odom")
        self._scans = [Publisher(self, READING_TYPES["scan"], f"{x}scan") for x in ("", "echo/")]
        self._executor, self._answer = SingleThreadedExecutor(), (0.0, None)
        self._executor.add_node(self)
        self._clock_ahead = 0.0
        self.said: dict[str, dict[str, Any]] = {"status": {}, "learner_status": {}}
        for topic in ("cmd_vel", "echo/cmd_vel"):
            subscribe(self, TWIST_STAMPED, topic, self._on_command)
        # In an executor of its own, so that nothing stands between an answer and its clock.
        self._ears, self._hearing = Node("ears"), SingleThreadedExecutor()
        self._hearing.add_node(self._ears)
        for topic, said in self.said.items():
            subscribe(self._ears, STRING, topic, lambda x, to=said: to.update(json.loads(x.data)))

    def periods(self) -> Iterator[tuple[float, float]]:
        """Drives in real time. After each scan: the milliseconds that pilot and echo took."""
        due, delays, scan, ticks = time.monotonic(), [math.nan] * 2, None, 0
        while True:
            self._wait_until(due := max(due + TICK, time.monotonic()))
            readings, ticks = self._simulator.advance(TICK)[0], ticks + 1
            self._odom.publish(messages.odometry_fields(readings.odom))
            self._clock_ahead = readings.odom.stamp - time.monotonic()
            if readings.scan is not None:
                scan, ticks = (
                    to_message(READING_TYPES["scan"], messages.scan_fields(readings.scan)),
                    0,
                )
                delays[0] = self._ask(self._scans[0], scan)
            elif ticks == 3 and scan is not None:
                yield delays[0], self._ask(self._scans[1], scan)

    def _ask(self, publisher: Publisher, scan: Message) -> float:
        """Endless if no answer comes. A pilot that does not drive owes none, and time goes on."""
        patience = _LONGEST if self.said["status"].get("driver") == "policy" else TICK
        self._wait_until(time.monotonic() + _SETTLING)
        asked = time.monotonic()
        # The pilot stamps by odometry's clock, which it knows only as late as that arrives.
        stamp = asked + self._clock_ahead - _SETTLING / 2
        publisher.handle.publish(scan)
        while (left := asked + patience - time.monotonic()) > 0:
            self._executor.spin_once(left)
            answered, command = self._answer
            # A command that the pilot had begun before the scan is no answer to it.
            if answered > asked and not 0 < messages.stamp_of(command) < stamp:
                return 1e3 * (answered - asked)
        return math.inf

    def _wait_until(self, moment: float) -> None:
        self._hearing.spin_once(0)
        while (left := moment - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def _on_command(self, message: Message) -> None:
        self._answer = time.monotonic(), message
        if messages.stamp_of(message):
            self._simulator.send(messages.command_of(message))

    def drive_until(self, topic: str, key: str, what: str) -> None:
        deadline = time.monotonic() + _PATIENCE
        for _ in self.periods():
            if self.said[topic].get(key):
                return
            if time.monotonic() > deadline:
                raise AlightError(f"{what} in {_PATIENCE:g} s: see its log")

    def forget(self) -> None:
        """What an earlier pilot has said, heard or not."""
        for _ in range(_QUEUED):
            self._hearing.spin_once(0.002)
        self.said["status"].clear()

    def measure(self, scans: int) -> tuple[np.ndarray, np.ndarray]:
        """Of scans on which the policy drove."""
        delays, deadline = [], time.monotonic() + _PATIENCE + scans
        has_driven = False
        with progress_bar("driving", scans) as bar:
            for pair in self.periods():
                if has_driven and self.said["status"]["driver"] == "policy":
                    delays.append(pair)
                    bar.update()
                has_driven = self.said["status"]["driver"] == "policy"
                if len(delays) == scans:
                    break
                if time.monotonic() > deadline:
                    raise AlightError(f"the policy hardly drives: {self.said['status']['reason']}")
        if not np.isfinite(delays).all():
            raise AlightError(f"a scan had no answer within {_LONGEST:g} s")
        return tuple(np.transpose(delays))


@contextmanager
def _piloted(body: Body, folder: Path, finetune: bool = False) -> Iterator[psutil.Process]:
    arguments = NavArguments(
        plant="external",
        policy=_POLICY,
        goals="own",
        record=str(folder),
        finetune=finetune,
        **({"recipe": RESIDUAL_RECIPE} if finetune else {}),  # Repair rests on a sound robot.
        autostart=True,
        console=False,
        discovery="localhost",
    )
    system = arguments.describe()
    # The guard would be on the robot, so the pilot has none to wait for.
    named = {each.name: each for each in system.nodes if each.name != "guard"}
    unguarded = named["pilot"].parameters.model_copy(update={"needs_guard": False})
    nodes = tuple((named | {"pilot": replace(named["pilot"], parameters=unguarded)}).values())
    body.forget()
    with RunningSystem(replace(system, nodes=nodes), sys.stderr.buffer) as running:
        yield psutil.Process(running.processes["pilot"].pid)


def _start_seconds(body: Body, folder: Path) -> float:
    """From the start of its process to its first status."""
    with _piloted(body, folder):
        began = time.monotonic()
        body.drive_until("status", "driver", "the pilot did not start")
        return time.monotonic() - began


def alone(body: Body, folder: Path, scans: int) -> dict[str, float]:
    with _piloted(body, folder) as process:
        body.drive_until("status", "started", "the pilot did not start")
        pilot, echo = body.measure(scans)
        files = {each.path for each in process.memory_maps()}
        megabytes = [
            (each.anonymous if each.path in files else each.rss) / 1e6
            for child in process.children(recursive=True)
            for each in child.memory_maps()
        ]
        own = process.memory_info().rss / 1e6
    return {
        "latency_ms": np.median(pilot),
        "echo_ms": np.median(echo),
        "latency_vs_echo": np.median(pilot) / np.median(echo),
        "pilot_rss_mb": own + sum(megabytes),
        "planner_mb": sum(megabytes),
    }


def beside_a_learner(body: Body, folder: Path, scans: int) -> dict[str, float]:
    policy = load_policy(_POLICY)
    robot = policy.metadata.robot
    rehearsal = Rehearsal(GroundEpisodes(policy, robot, robot, world=_WORLD), folder)
    with closing(rehearsal.record(_BACKLOG_SECONDS, None)) as turns:
        next(turns)
    with _piloted(body, folder, finetune=True):
        body.drive_until("learner_status", "updates", "the learner did not begin")
        before, began = body.said["learner_status"]["updates"], time.monotonic()
        pilot, echo = body.measure(scans)
        updates = body.said["learner_status"]["updates"] - before
        rate = updates / (time.monotonic() - began)
    return {
        "latency_p99_ms": np.quantile(pilot, 0.99),
        "echo_p99_ms": np.quantile(echo, 0.99),
        "longest_latency_ms": pilot.max(),
        "learner_updates_a_second": rate,
    }


@click.command(help=__doc__)
@click.option("--scans", type=click.IntRange(1), default=600, show_default=True)
@json_option
def main(scans: int, as_json: bool) -> None:
    with ros_session(True, ["body"]), tempfile.TemporaryDirectory() as folder:
        body = Body()
        with subprocess.Popen([sys.executable, "-c", _ECHO]) as echo:
            try:
                figures = alone(body, Path(folder, "alone"), scans)
                starts = [_start_seconds(body, Path(folder, "alone")) for _ in range(3)]
                figures["pilot_start_s"] = statistics.median(starts)
                figures |= beside_a_learner(body, Path(folder, "learning"), scans)
            finally:
                echo.kill()
    helping = [sys.executable, "-m", "alight_cli", "--help"]
    times = timeit.repeat(lambda: subprocess.check_output(helping), repeat=5, number=1)
    report(figures | {"help_s": statistics.median(times)}, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
