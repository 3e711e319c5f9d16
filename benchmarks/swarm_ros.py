"""How a swarm keeps time over ROS 2: `alight up swarm`, watched from another node.

The watcher hears the clock, the status, one drone's commands and every drone's contacts, which
adds to the load that it measures.
"""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core.messages import BOOL, FLOATS, STRING, TWIST_STAMPED, Message
from alight.errors import AlightError, exit_on_wrong_input
from alight.flight.plant import drone_names
from alight.util.progress import progress_bar
from alight.util.settings import validate
from alight_cli.output import json_option, report
from alight_families.quadrotor.launch import SwarmArguments
from alight_ros.running import ros_session
from alight_ros.systems.processes import RunningSystem
from alight_ros.topics import subscribe

_LONGEST_START = 120.0


class Watcher(Node):
    def __init__(self, drones: int) -> None:
        super().__init__("watcher")
        self.heard: dict[str, list[tuple[float, Message]]] = defaultdict(list)
        for type_name, topic, kind in (
            ("rosgraph_msgs/msg/Clock", "/clock", "clock"),
            (STRING, "status", "status"),
            (TWIST_STAMPED, "cf0/cmd_vel", "command"),
            (FLOATS, "cf0/cmd_rotors", "command"),
            *((BOOL, f"{name}/contact", name) for name in drone_names(drones)),
        ):
            subscribe(self, type_name, topic, partial(self._hear, kind))
        self._drones, self._spinner = drones, SingleThreadedExecutor()
        self._spinner.add_node(self)

    def _hear(self, kind: str, message: Message) -> None:
        if getattr(message, "data", None) is not False:
            self.heard[kind].append((time.monotonic(), message))

    def spin(self, what: str, seconds: float, is_done: Callable[[], bool] = bool) -> None:
        began = time.monotonic()
        with progress_bar(what, seconds) as bar:
            while (elapsed := time.monotonic() - began) < seconds and not is_done():
                self._spinner.spin_once(timeout_sec=0.1)
                bar.update(elapsed - bar.n)

    def all_fly(self) -> bool:
        return bool(self.heard["status"]) and set(self._column("driver", -1)[0]) == {"policy"}

    def figures(self) -> dict[str, Any]:
        walls, clocks = zip(*self.heard["clock"], strict=True)
        first, last = (x.clock.sec + x.clock.nanosec / 1e9 for x in (clocks[0], clocks[-1]))
        gaps = np.diff([at for at, _ in self.heard["command"]])
        return {
            "real_time_factor": (last - first) / (walls[-1] - walls[0]),
            "commands_a_second": 1 / gaps.mean(),
            "command_gap_p99_ms": 1e3 * np.quantile(gaps, 0.99),
            "longest_command_gap_ms": 1e3 * gaps.max(),
            "flown_by_the_policy": float((self._column("driver") == "policy").mean()),
            "goals_reached": int((self._column("event") == "reached").sum()),
            "drones_that_touched": sum(name in self.heard for name in drone_names(self._drones)),
        }

    def _column(self, key: str, first: int = 0) -> Any:
        """(statuses, drones)."""
        statuses = (json.loads(message.data) for _, message in self.heard["status"][first:])
        return np.array([[x.get(key) for x in each["drones"].values()] for each in statuses])


def cpu_seconds(system: RunningSystem) -> float:
    stats = (Path(f"/proc/{each.pid}/stat").read_text() for each in system.processes.values())
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


@click.command(help=__doc__)
@click.argument("assignments", nargs=-1, metavar="[NAME:=VALUE]...")
@click.option("--seconds", type=click.FloatRange(1), default=60.0)
@json_option
def main(assignments: tuple[str, ...], seconds: float, as_json: bool) -> None:
    given = {"drones": "32"} | dict(each.partition(":=")[::2] for each in assignments)
    arguments = validate(SwarmArguments, given, "the arguments")
    described = arguments.describe()
    with ros_session(True, ["watcher"]), RunningSystem(described, sys.stderr.buffer) as system:
        watcher = Watcher(arguments.drones)
        watcher.spin("taking off", _LONGEST_START, watcher.all_fly)
        if not watcher.all_fly():
            raise AlightError(f"the swarm did not take off in {_LONGEST_START:g} s: see its log")
        watcher.heard.clear()
        before = cpu_seconds(system)
        watcher.spin("flying", seconds)
        cores = (cpu_seconds(system) - before) / seconds
    report({"drones": arguments.drones, **watcher.figures(), "cores_used": cores}, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
