"""From a key press in headless Chromium to `cmd_vel`, on loopback; then again beside a page that
has stalled, and with the longest gap between two commands in each case.

The time includes handing the key to the browser, and the way to this script's subscription.
"""

import json
import shutil
import socket
import sys
import threading
import time
from queue import Queue
from typing import Any

import click
import numpy as np
from playwright.sync_api import Page, sync_playwright
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from alight.core import messages
from alight.core.messages import STRING, TWIST_STAMPED, Message
from alight.core.status import read_status
from alight.errors import AlightError, exit_on_wrong_input
from alight.util.progress import progress_bar
from alight_cli.output import json_option, report
from alight_families.ground.launch import NavArguments
from alight_ros.running import ros_session
from alight_ros.systems.processes import RunningSystem
from alight_ros.topics import subscribe

_PATIENCE = 60.0


class Watcher(Node):
    def __init__(self) -> None:
        super().__init__("watcher")
        self.commands: Queue[tuple[float, float]] = Queue()
        """The time of hearing each, and its turn rate."""
        self.is_started = threading.Event()
        subscribe(self, TWIST_STAMPED, "cmd_vel", self._on_command)
        subscribe(self, STRING, "status", self._on_status)

    def _on_command(self, message: Message) -> None:
        self.commands.put((time.monotonic(), messages.command_of(message).turn))

    def _on_status(self, message: Message) -> None:
        if read_status(json.loads(message.data))[""].started:
            self.is_started.set()


def measure(page: Page, watcher: Watcher, presses: int) -> dict[str, float]:
    """The robot has no goal, and so turns only when it is told to."""
    rng, delays, times = np.random.default_rng(0), [], []
    while not watcher.commands.empty():
        watcher.commands.get()
    with progress_bar("pressing", presses) as bar:
        for key, sign in [("a", 1), ("d", -1)] * (presses // 2):
            time.sleep(rng.uniform(0.1, 0.25))
            pressed_at, turn = time.monotonic(), 0.0
            page.keyboard.down(key)
            while turn * sign <= 0:
                at, turn = watcher.commands.get(timeout=_PATIENCE)
                times.append(at)
            delays.append(1e3 * (at - pressed_at))
            page.keyboard.up(key)
            bar.update()
    return {
        "median_ms": float(np.median(delays)),
        "p95_ms": float(np.quantile(delays, 0.95)),
        "longest_command_gap_ms": 1e3 * float(np.diff(times).max()),
    }


def browse(url: str, watcher: Watcher, presses: int) -> dict[str, Any]:
    if not (chromium := shutil.which("chromium")):
        raise AlightError("this needs chromium on the PATH")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page, stalled = (browser.new_context().new_page() for _ in range(2))
        page.goto(url)
        page.wait_for_selector("[data-driver=stopped]")
        alone = measure(page, watcher, presses)
        stalled.goto(url)
        stalled.wait_for_selector("[data-driver]")
        debugger = stalled.context.new_cdp_session(stalled)
        debugger.send("Debugger.enable")
        debugger.send("Debugger.pause")
        beside = measure(page, watcher, presses)
        browser.close()
    return alone | {f"stalled_{name}": value for name, value in beside.items()}


@click.command(help=__doc__)
@click.option("--presses", type=click.IntRange(2), default=200)
@json_option
def main(presses: int, as_json: bool) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = NavArguments(
        plant="fast", world="empty", goals="given", console=True, console_port=port
    )
    with ros_session(True, ["watcher"]), RunningSystem(arguments.describe(), sys.stderr.buffer):
        watcher, executor = Watcher(), SingleThreadedExecutor()
        executor.add_node(watcher)
        (spinning := threading.Thread(target=executor.spin, daemon=True)).start()
        try:
            if not watcher.is_started.wait(_PATIENCE):
                raise AlightError(f"the robot did not start in {_PATIENCE:g} s: see its log")
            figures = browse(f"http://127.0.0.1:{port}/", watcher, presses)
        finally:
            executor.shutdown()
            spinning.join()
    report({"presses": presses, **figures}, as_json)


if __name__ == "__main__":
    with exit_on_wrong_input():
        main()
