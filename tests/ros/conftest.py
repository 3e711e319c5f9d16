import itertools
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from browsing import LAPTOP, address_of, chromium

from support import ALIGHT, ROOT, room, write_map

_numbers = itertools.count()


@pytest.fixture
def probe():
    from harness import Probe

    probe = Probe(f"/robot{next(_numbers)}")
    yield probe
    probe.close()


@pytest.fixture
def launch(tmp_path):
    from harness import Launched

    launched = []

    def start(command, environment=None):
        launched.append(Launched(command, tmp_path / f"log{len(launched)}.txt", environment))
        return launched[-1]

    yield start
    for each in launched:
        each.close()


@pytest.fixture
def up_swarm(launch, probe):
    """`alight up swarm`, in the probe's namespace."""

    def start(**arguments):
        given = {"plant": "fast", "world": "6x6x3", "density": 0, "drones": 3, "goals": "given"}
        given |= {"namespace": probe.namespace, "console": False} | arguments
        return launch([*ALIGHT, "up", "swarm", *(f"{key}:={given[key]}" for key in given)])

    return start


@pytest.fixture
def up(launch, probe):
    """`alight up nav`, in the probe's namespace."""

    def start(**arguments):
        given = {"plant": "fast", "world": "empty", "namespace": probe.namespace, "console": False}
        given |= arguments
        return launch(
            [*ALIGHT, "up", "nav", *(f"{name}:={value}" for name, value in given.items())]
        )

    return start


@pytest.fixture
def press(probe):
    """Types into `alight teleop`, in the probe's namespace."""
    keyboard, terminal = pty.openpty()
    command = [*ALIGHT, "teleop", "--namespace", probe.namespace]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.DEVNULL) as teleop:
        try:
            probe.until(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)
            yield lambda keys: os.write(keyboard, keys)
        finally:
            teleop.terminate()
    os.close(keyboard)
    os.close(terminal)


@pytest.fixture
def far_node(launch, probe):
    """Starts far_node.py with a sourced ROS's reach. Returns a function for the words that it has
    printed."""

    def start(name, prefix=(), **variables):
        script = Path(__file__).with_name("far_node.py")
        subnet = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "PYTHONPATH": str(ROOT / "tests")}
        command = [*prefix, sys.executable, script, probe.namespace, name]
        log = launch(command, os.environ | subnet | variables).log
        probe.until(lambda: "ready" in log.read_text())
        return lambda: set(log.read_text().split())

    return start


@pytest.fixture
def other_host(probe, other_host):
    """After the probe: Fast DDS keeps the addresses that its process's first node found."""
    return other_host


@pytest.fixture
def visit():
    """Opens pages, and fails the test if a script of one does."""
    errors = []

    def open_page(url, device=LAPTOP, until="body[data-driver]:not([data-driver=trouble])"):
        page = browser.new_context(**device).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.goto(url)
        page.wait_for_selector(until)
        return page

    with chromium() as browser:
        yield open_page
    assert errors == []


@pytest.fixture
def drive_about(up, probe, tmp_path):
    """A TurtleBot3 that picks its own goals in a large empty room. Returns it and its address."""

    def start(**arguments):
        world = write_map(tmp_path, room(half=8).grid(0.1))
        system = up(console=True, world=world, **arguments)
        probe.until_status(driver="policy")
        return system, address_of(system, probe)

    return start
