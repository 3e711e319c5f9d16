"""What several test modules share."""

import json
import math
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from alight.core import registry
from alight.core.family import families, family_named
from alight.core.topics import LONE
from alight.errors import AlightError
from alight.geometry import Pose
from alight.loop import drive
from alight.piloting import OperatorInput
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command, Odometry, Readings, Scan
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.tasks.nav.task import NavTask
from alight.worlds import Box, World
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy

ROOT = Path(__file__).parents[1]
ALIGHT = [sys.executable, "-m", "alight_cli"]
EXACT_LIDAR = {"noise": 0, "dropout": 0}


def shared_data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the real file ../shared/data/{name} is absent")
    return path


def needs(plant):
    """A mark that skips a test where that simulator is not installed."""
    try:
        family_named("ground").check_simulator(plant)
    except AlightError as error:
        return pytest.mark.skip(reason=str(error))
    return pytest.mark.skipif(False, reason="")


def slow_on(plant, *more):
    """The plant as a parameter of a test that only `make test-full` runs."""
    marks = [pytest.mark.slow, needs(plant), pytest.mark.timeout(900)]
    return pytest.param(plant, *more, marks=marks)


def alight(*arguments, timeout=240, cwd=None):
    command = [*ALIGHT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, cwd=cwd)


def figures(*arguments, **options):
    result = alight(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def processes(group_of, group):
    """The command line of each living process in a process group or session, by its id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if group_of(int(folder.name)) == group:
                found[int(folder.name)] = (folder / "cmdline").read_text()
    return {pid: line for pid, line in found.items() if line}


def altered(robot, **sections):
    """The robot with some values replaced: altered(robot, lidar={"yaw": 1.0}, bumper=True)."""
    values = robot.model_dump()
    for name, change in sections.items():
        values[name] = values[name] | change if isinstance(change, dict) else change
    return type(robot).model_validate(values)


def room(*obstacles, half=3.0, walkers=()):
    sides = [(half, 0, 0), (-half, 0, 0), (0, half, math.pi / 2), (0, -half, math.pi / 2)]
    walls = [Box(x, y, yaw, 0.1, 2 * half) for x, y, yaw in sides]
    return World("room", (-half, -half, half, half), (*walls, *obstacles), walkers)


def write_map(folder, grid, name="map"):
    cv2.imwrite(str(folder / f"{name}.pgm"), np.where(grid.solid, 0, 254).astype(np.uint8)[::-1])
    path = folder / f"{name}.yaml"
    path.write_text(
        f"image: {name}.pgm\nresolution: {grid.resolution}\norigin: {list(grid.origin)}\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return path


def hold(simulator, command, seconds):
    """The last readings and truth, and whether the robot touched anything."""
    touched = False
    for _ in range(round(seconds * 10)):
        simulator.send(command)
        (readings,), (truth,) = simulator.advance(0.1), simulator.truth()
        touched |= truth.touched
    return readings, truth, touched


def readings_at(stamp, pose=(0, 0, 0), ahead=3.0):
    """Of a standing TurtleBot3 with nothing around but a wall that far ahead of its lidar."""
    cosines = np.cos(np.radians(np.arange(360)))
    ranges = np.where(cosines > 0.3, ahead / np.maximum(cosines, 0.3), np.inf)
    scan = Scan(stamp, 0.0, math.radians(1), 0.12, 3.5, ranges.astype(np.float32))
    return Readings(Odometry.planar(stamp, Pose(*pose), 0.0, 0.0), scan)


class Interrupting:
    """Put before an environment, it raises as Ctrl-C would in the hundredth step."""

    steps_left = 100

    def step(self, actions):
        self.steps_left -= 1
        if not self.steps_left:
            raise KeyboardInterrupt
        return super().step(actions)


class Drive:
    """A started pilot with a shipped policy, in the fast simulator."""

    def __init__(self, world, robot, start=(0, 0, 0), pose=True, simulated=None, **options):
        self.policy = load_policy(f"nav-{robot.name}")
        self.pilot = NavPilot(self.policy, robot, PilotOptions(**options))
        self.simulator = make_simulator("fast", PlantSetup(simulated or robot, world, pose))
        self.simulator.reset([Pose(*start)], 0)
        self.pilot.start()

    def run(self, seconds, operator=None, until_event=True, spoil=None):
        """`spoil(time, readings)` changes what the pilot is given."""
        moments, look = [], spoil and (lambda readings: spoil(self.simulator.time, readings))
        running = drive(self.simulator, self.pilot, operator, look)
        for moment in islice(running, round(seconds * 10)):
            moments.append(moment)
            if until_event and moment.decision.event:
                break
        return moments


class Holds:
    """An operator who holds one command."""

    def __init__(self, *command):
        self.command = Command(*command)

    def react(self, truth, status):
        return OperatorInput(teleop=self.command)


def touches(moments):
    return any(moment.truth.touched for moment in moments)


def speeds(moments):
    return np.array([moment.truth.state.velocity.forward for moment in moments])


def record(folder, robot, task, steps):
    with closing(Recorder(folder, robot, task)) as recorder:
        for stamp, messages in steps:
            recorder.record(stamp, messages)
    return recorder


def record_drive(folder, robot, moments):
    steps = ((x.time, step_messages(*x[:-1])) for x in moments)
    return record(folder, robot, NavTask(robot), steps)


def trail(moments):
    return np.array([moment.truth.state.position[:2] for moment in moments])


def reading_fields(readings):
    """A ground robot's readings as messages, by topic."""
    items = family_named("ground").topics(LONE).split_readings(readings)
    return {topic.name: topic.fields(value, 0.0) for topic, _, value in items}


def installed(example, folder):
    """Installs a package of examples/ with pip, and returns the folder to put on the path."""
    source = shutil.copytree(ROOT / "examples" / example, folder / "source")
    pip = "-m pip install --quiet --no-index --no-deps --no-build-isolation --target"
    subprocess.run([sys.executable, *pip.split(), folder / "site", source], check=True)
    return folder / "site"


def forget_entry_points():
    for each in registry._installed, registry.load, family_named, families:
        each.cache_clear()
