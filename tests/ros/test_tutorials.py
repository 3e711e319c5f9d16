"""The README and the tutorials, followed as a reader would: their commands and files come from
the Markdown. Only durations are shortened, and `alight emulate` stands in for the devices."""

import math
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import Probe

import manual
from alight.core import messages
from alight.core.messages import BOOL, READING_TYPES
from alight.robots import load_robot
from alight.worlds.ros_map import read_map
from alight_policies.runtime.policy import load_policy
from support import ALIGHT, ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
# A check also judges rates and delays, which a busy machine may spoil.
FAULTS_OF_TIMING = {"scan rate", "odom rate", "clock", "command delay", "on silence"}


class Reader:
    """Follows a page up to a heading, in the working folder. `unused` are the commands that it has
    not come to."""

    def __init__(self, page, launch, until=None):
        text = (ROOT / page).read_text()
        text = text[: text.index(f"\n## {until}\n")] if until else text
        self.unused = [words[1:] for words in manual.shell_commands(text) if words[0] == "alight"]
        self._files, self._launch = manual.named_files(text), launch
        self._write_files()

    def _write_files(self):
        for name, text in self._files.items():
            Path(name).write_text(text)

    def take(self, beginning):
        """The first command that begins so, and has not been used."""
        words = next(x for x in self.unused if " ".join(x).startswith(beginning))
        self.unused.remove(words)
        if "--minutes" in words:
            at = words.index("--minutes")
            words[at : at + 2] = "--steps", "100000"
        return [*ALIGHT, *words, *(["--episodes", "2"] if words[0] == "eval" else [])]

    def run(self, beginning, answers="", statuses=(0,)):
        command = self.take(beginning)
        result = subprocess.run(command, input=answers, capture_output=True, text=True)
        assert result.returncode in statuses, result.stdout + result.stderr
        return result.stdout

    def start(self, beginning):
        return self._launch(self.take(beginning))

    def emulate(self, probe):
        """Puts the addresses that it prints into the page's files, in place of the real ones."""
        emulator = self.start("emulate")
        probe.until(lambda: re.search(r"^alight up .*\n", emulator.log.read_text(), re.MULTILINE))
        printed = re.findall(r"(?<=_port:=)\S+|udp://[\d.:]+", emulator.log.read_text())
        for name, text in self._files.items():
            self._files[name] = re.sub(
                r"/dev/tty\w+|radio://[\w/]+", lambda _: printed.pop(0), text
            )
        assert printed == []
        self._write_files()

    def check_wiring(self):
        """It says yes to moving, and that the robot drove forward and turned left."""
        output = self.run("check", "y\n" * 3, statuses=(0, 1))
        verdicts = {x[1]: x[0] for x in re.findall(r"^(ok|FAULT) +(.+?)  ", output, re.MULTILINE)}
        assert {"scan", "odom", "cmd_vel", "wheels", "wheel size"} <= verdicts.keys(), output
        assert {name for name in verdicts if verdicts[name] != "ok"} <= FAULTS_OF_TIMING, output


@pytest.fixture
def probe():
    """Outside any namespace, like the pages' systems."""
    with closing(Probe("/")) as probe:
        yield probe


@pytest.fixture
def read(launch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda page, **options: Reader(page, launch, **options)


def end(system, probe):
    assert "The console is at http://" in system.log.read_text()
    assert system.interrupt() == 0
    probe.spin(0.5)
    probe.heard["status"].clear()


def until_up(system, probe, **status):
    probe.until(lambda: "The console is at" in system.log.read_text())
    probe.until_status(**status)


def start(probe, service="start"):
    """The pilot refuses until it has discovered the other nodes."""
    probe.until(lambda: probe.call(service).success)


def drive_to(probe, x, y):
    start(probe)
    probe.send_goal(x, y, "odom")
    probe.until_status(reason="goal reached")
    assert math.dist(probe.last_odometry().pose[:2], (x, y)) < 0.25


def test_the_readme(read, probe):
    reader = read("README.md")
    reader.run("train")
    assert re.search(r"^episodes +2$", reader.run("eval"), re.MULTILINE)
    system = reader.start("up nav")
    until_up(system, probe, policy_digest=load_policy("runs/jackal/policy.onnx").digest)
    # So short a training soon has the robot call for help.
    probe.until(lambda: any('"driver": "policy"' in each.data for each in probe.heard["status"]))
    assert any("nodes.learner" in line for line in system.members().values())
    end(system, probe)
    system = reader.start("up swarm")
    until_up(system, probe, started=True)
    probe.until(lambda: [x["driver"] for x in probe.status["drones"].values()] == ["policy"] * 8)
    end(system, probe)
    assert reader.unused == []


def test_a_turtlebot(read, probe):
    reader = read("docs/turtlebot3.md")
    reader.emulate(probe)
    probe.listen(READING_TYPES["odom"], "odom")
    reader.check_wiring()
    system = reader.start("up nav plant:=hardware")
    until_up(system, probe, reason="waiting for start")
    drive_to(probe, 0.5, 0.0)
    end(system, probe)

    probe.heard["odom"].clear()
    reader.start("up drivers")
    probe.last_odometry()
    reader.check_wiring()
    system = reader.start("up nav plant:=external")
    until_up(system, probe, reason="waiting for start")
    drive_to(probe, 0.8, 0.4)
    end(system, probe)
    reader.run("export")
    grid = read_map(Path("room.yaml"))
    assert 10 < (~grid.solid).sum() * grid.resolution**2 < 4.8**2  # The emulator's room.
    assert reader.unused == []


def test_your_own_robot(read, probe):
    reader = read("docs/own-robot.md")
    reader.emulate(probe)
    reader.check_wiring()
    reader.run("train")
    policy = load_policy("runs/rover/policy.onnx")
    assert policy.metadata.robot.footprint == load_robot("rover.yaml").footprint
    assert re.search(r"^episodes +2$", reader.run("eval"), re.MULTILINE)
    system = reader.start("up nav")
    until_up(system, probe, reason="waiting for start", policy_digest=policy.digest)
    start(probe)
    probe.send_goal(1.0, 0.0, "odom")
    probe.until_status(driver="policy")  # So short a training need not reach the goal.
    end(system, probe)
    assert reader.unused == []


def test_a_first_flight(read, probe):
    def position(drone):
        return probe.last_odometry(f"{drone}/odom").position

    def fly(*drones):
        """On a busy machine, a gap in a drone's readings may have a take-off refused."""
        for drone in drones:
            if not probe.status["drones"][drone]["started"]:
                probe.call(f"{drone}/start")
        return all(probe.status["drones"][x]["driver"] == "policy" for x in drones)

    reader = read("docs/crazyflies.md", until="Drones and positions")
    reader.emulate(probe)
    assert re.search(r"^passed +(True|true|yes)", reader.run("check"), re.MULTILINE)
    system = reader.start("up swarm")
    for drone in ("cf0", "cf1"):
        probe.listen(READING_TYPES["odom"], f"{drone}/odom")
    until_up(system, probe, started=False)
    probe.until(lambda: fly("cf0") and position("cf0")[2] > 0.4)
    assert position("cf1")[2] < 0.1
    probe.publish(BOOL, "estop", {"data": True})
    probe.until(lambda: position("cf0")[2] < 0.1)
    probe.publish(BOOL, "estop", {"data": False})
    probe.until(lambda: fly("cf0", "cf1"))
    goal = {"header": messages.header(0, "map"), "pose": {"position": {"x": 0.5, "z": 1.0}}}
    probe.publish(messages.POSE, "cf0/goal_pose", goal)
    probe.until(lambda: math.dist(position("cf0"), (0.5, 0, 1)) < 0.3)
    end(system, probe)
    assert reader.unused == []


def test_corrections(read, probe):
    def press(key, seconds):
        """Who drives that long after it."""
        os.write(keyboard, key)
        probe.spin(seconds)
        return probe.status["driver"]

    reader = read("docs/fine-tuning.md", until="Practice")
    system = reader.start("up nav finetune")
    until_up(system, probe, driver="policy")
    keyboard, terminal = os.openpty()
    with subprocess.Popen(reader.take("teleop"), stdin=terminal) as teleop:
        try:
            probe.until(lambda: press(b"a", 0.1) == "operator")
            probe.until(lambda: press(b"\r", 1.0) == "policy")
        finally:
            teleop.terminate()
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    end(system, probe)
    assert "in use" in reader.run("versions")
    system = reader.start("up nav policy")
    digest = load_policy("runs/practice/policy.onnx").digest
    until_up(system, probe, driver="policy", policy_digest=digest)
    end(system, probe)
    assert reader.unused == []
