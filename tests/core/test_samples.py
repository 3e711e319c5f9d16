"""What users have on their disks keeps opening: tests/samples has each version of each format.

Samples are never written anew. A new version gets a folder beside the old ones.
"""

import json
import re
from contextlib import closing
from importlib import import_module

import numpy as np
import pytest
import yaml

from alight.core import images, messages
from alight.evaluation.results import read_evaluation
from alight.quadrotor.messages import broadcast_of
from alight.readings import STOP, Command
from alight.recording.inspection import describe_recording
from alight.recording.reader import RecordingReader
from alight.robots import load_robot
from alight.robots.loading import robot_from
from alight.tasks.config import read_config, spelt_out
from alight.util.settings import validate
from alight.worlds import Box, Cylinder
from alight.worlds.room import Room, load_room
from alight_hardware.cameras.arena import load_arena
from alight_policies.checkpoint import load_checkpoint
from alight_policies.runtime.classifier import load_classifier
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import Versions
from alight_policies.training.settings import TrainingRun
from support import ROOT

SAMPLES = ROOT / "tests" / "samples"
MODULES = {
    "arena": "alight_hardware.cameras.arena",
    "checkpoint": "alight_policies.checkpoint",
    "classifier": "alight_policies.runtime.classifier",
    "evaluation": "alight.evaluation.results",
    "fine-tuning": "alight_policies.runtime.versions",
    "policy": "alight_policies.runtime.metadata",
    "recording": "alight.recording.bag",
    "robot": "alight.robots.loading",
    "room": "alight.worlds.room",
    "settings": "alight.tasks.config",
}
"""Where each format's newest version is set, as `FORMAT`."""


def versions_of(kind):
    """Runs a test on the folder of every version up to the newest, be it there or not."""
    numbers = range(1, import_module(MODULES[kind]).FORMAT + 1)
    return pytest.mark.parametrize(
        "folder", [SAMPLES / kind / str(x) for x in numbers], ids=numbers
    )


def assert_holds(loaded, written):
    """Every value that was written. Keys that have been added since do not matter."""
    if isinstance(written, dict):
        for key, value in written.items():
            assert_holds(loaded[key], value)
    elif isinstance(written, list):
        for pair in zip(loaded, written, strict=True):
            assert_holds(*pair)
    else:
        assert loaded == written


def yaml_of(path):
    """With its version checked, and left out: a reader may bring that up to date."""
    values = yaml.safe_load(path.read_text())
    assert values.pop("format") == int(path.parent.name)
    return values


def steps_in(recording, version):
    with closing(RecordingReader(recording)) as reader:
        steps = list(reader.steps())
    assert reader.about["format"] == version
    robot = robot_from(json.loads(reader.about["robot"]), "the sample")
    assert describe_recording(recording)["unfinished_files"] == []
    return steps, robot


def test_every_format_has_samples_of_each_version():
    packages = [ROOT / "alight", *ROOT.glob("[!.]*/alight_*"), *ROOT.glob("ros2_ws/src/*")]
    versioned = {
        ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for package in packages
        for path in package.rglob("*.py")
        if re.search(r"^FORMAT\b", path.read_text("utf-8"), re.MULTILINE)
    }
    assert versioned == set(MODULES.values())
    for kind, module in MODULES.items():
        kept = {int(folder.name) for folder in (SAMPLES / kind).iterdir()}
        assert kept == set(range(1, import_module(module).FORMAT + 1)), kind


@versions_of("robot")
@pytest.mark.parametrize("family", ["ground", "quadrotor"])
def test_a_robot_file(folder, family):
    path = folder / f"{family}.yaml"
    assert_holds(load_robot(path).model_dump(), yaml_of(path))


@versions_of("robot")
def test_a_robot_file_that_extends_another(folder):
    robot = load_robot(folder / "extending.yaml")
    assert (robot.name, robot.mass, robot.footprint.offset) == ("extending", 4.2, 0.02)
    assert robot.footprint.rounded_box == (0, 0, 0.2)
    assert robot.asset.model_dump() == {
        "usd": str(folder.resolve() / "rover.usd"),
        "left_wheels": ("front_left", "rear_left"),
        "right_wheels": ("right",),
        "lidar": "laser",
    }


@versions_of("policy")
@pytest.mark.parametrize(
    ("name", "family", "steps", "second_action"),
    [
        ("nav", "ground", 256, (0.031626, 0.009474)),
        ("adaptive", "ground", 256, (-0.028747, -0.009620)),
        ("swarm", "quadrotor", 512, (0.006011, 0.001197, -0.011382)),
    ],
)
def test_a_policy(folder, name, family, steps, second_action):
    policy = load_policy(folder / f"{name}.onnx")
    assert b'{"format":%d,' % int(folder.name) in policy.content
    robot = load_robot(SAMPLES / "robot" / "1" / f"{family}.yaml")
    assert policy.metadata.robot == robot
    assert [(each.method, each.steps) for each in policy.metadata.lineage] == [("ppo", steps)]
    size = sum(each.size for each in policy.task_on(robot).inputs)
    observation, state = np.linspace(0, 1, size, dtype=np.float32)[None], policy.first_state(1)
    policy.act(observation, state)
    assert state.any() == (name == "adaptive")
    assert policy.act(observation, state)[0] == pytest.approx(second_action, abs=2e-6)


@versions_of("recording")
def test_a_ground_robots_recording(folder):
    steps, robot = steps_in(folder / "nav", folder.name)
    assert robot == load_robot(SAMPLES / "robot/1/ground.yaml")
    assert [step.part for step in steps] == [0, 0, 0, 1, 1, 1]
    drivers = ["policy", "policy", "operator", "policy", "policy", "stopped"]
    assert [step.status["driver"] for step in steps] == drivers
    for number, step in enumerate(steps):
        assert step.time == pytest.approx(100 + number / 10)
        odometry, scan = messages.odometry_of(step.message("odom")), step.message("scan")
        assert odometry.pose == pytest.approx((number / 100, 0.25, 0.125))
        assert odometry.velocity == Command(0.1)
        assert (messages.scan_of(scan).ranges == 2 + number + np.arange(240) / 256).all()
        assert not step.message("contact").data

    policy, first = load_policy(SAMPLES / "policy/1/nav.onnx"), steps[0]
    assert first.status["policy_digest"] == policy.digest
    chosen = policy.act(np.array([first.message("observation").data], np.float32))
    assert chosen[0] == pytest.approx(first.message("action").data, abs=1e-6)
    proposed = messages.command_of(first.message("cmd_vel_policy"))
    assert proposed == pytest.approx(Command(0.15, 0.1447), abs=1e-4)
    for topic in ("cmd_vel_teleop", "cmd_vel"):
        assert messages.command_of(steps[2].message(topic)) == Command(0.2, -0.5)
    assert steps[4].message("mark").data == "doorway"

    last = steps[5]
    assert (last.message("estop").data, last.message("success").data) == (True, False)
    assert messages.command_of(last.message("cmd_vel")) == STOP
    assert messages.fix_of(last.message("pose")).pose == pytest.approx((1, 2, 0.5))
    pixels = images.decode(images.thumbnail_of(last.message(images.THUMBNAIL_TOPIC)))
    assert pixels.mean(axis=(0, 1)) == pytest.approx((200, 40, 40), abs=3)


@versions_of("recording")
def test_a_swarms_recording(folder):
    steps, robot = steps_in(folder / "swarm", folder.name)
    assert robot == load_robot(SAMPLES / "robot/1/quadrotor.yaml")
    assert [step.time for step in steps] == pytest.approx([0.04, 0.08, 0.12, 0.16])
    policy, places = load_policy(SAMPLES / "policy/1/swarm.onnx"), [(-1, 0.5, 1), (1, -0.5, 1.5)]
    for step in steps:
        heard = broadcast_of(step.message("swarm/states"))
        assert heard.names == ("cf0", "cf1")
        assert np.allclose(heard.states.positions, places, atol=0.02)
        chosen = policy.act(np.array(step.message("observation").data, np.float32).reshape(2, -1))
        assert chosen.ravel() == pytest.approx(step.message("action").data, abs=1e-6)
        for name, place in zip(heard.names, places, strict=True):
            odometry = messages.odometry_of(step.message(f"{name}/odom"))
            assert odometry.position == pytest.approx(place, abs=0.02)
            assert messages.charge_of(step.message(f"{name}/battery_state")) > 0.999
            sent = messages.command_of(step.message(f"{name}/cmd_vel"))
            told = step.status["drones"][name]["command"]
            assert [sent.forward, sent.left, sent.up, sent.turn] == pytest.approx(told, abs=1e-4)


@versions_of("fine-tuning")
def test_a_folder_of_fine_tuning(folder):
    versions = Versions(folder)
    assert_holds(
        versions.read_state().model_dump(),
        {
            "incumbent": 1,
            "fallback": 0,
            "verdicts": {0: "replaced"},
            "records": {0: [True, False], 1: [True, True, True]},
            "troubles": [[1.5, -0.5]],
            "fence": [[0, 0], [4, 0], [4, 3]],
            "ceiling": 2.5,
            "obeyed": 7,
        },
    )
    assert_holds(versions.read_choice().model_dump(), {"version": 0, "newest": 1})
    in_use = load_policy(folder / "policy.onnx")
    rows = [(row["verdict"], row["method"], row["parent"]) for row in versions.describe()]
    assert rows == [("in use", "ppo", None), ("replaced", "residual", in_use.digest)]


@versions_of("checkpoint")
def test_checkpoints(folder):
    document, arrays = load_checkpoint(folder / "checkpoint.npz")
    run = validate(TrainingRun, document["run"], "the sample")
    assert run.command == "alight train nav --robot rover --steps 256 --seed 3"
    assert (document["steps"], run.network.hidden, len(arrays)) == (256, (4,), 15)
    assert np.abs(arrays["weights"]).sum() == pytest.approx(88.19475)
    assert arrays["environment/observation"].shape == (2, 84)

    document, arrays = load_checkpoint(folder / "learner.npz")
    base = load_policy(SAMPLES / "policy/1/nav.onnx").digest
    assert_holds(document, {"base": base, "recipe": "residual", "updates": 12})
    assert len(arrays) == 21
    assert np.abs(arrays["residual/deep.0.weight"]).sum() == pytest.approx(20.8632, abs=1e-4)


@versions_of("classifier")
def test_a_classifier(folder):
    """Its logit is 0.02 red - 0.01 green - 0.02 blue."""
    classifier = load_classifier(folder / "classifier.onnx")
    assert (classifier.metadata.backbone, classifier.metadata.command) == (
        "mean colour",
        "alight classifier marked",
    )
    image = np.full((1, 96, 128, 3), (200, 40, 30), np.uint8)
    assert classifier.logits(image) == pytest.approx([3.0], abs=1e-4)


@versions_of("evaluation")
@pytest.mark.parametrize("task", ["nav", "swarm"])
def test_an_evaluation(folder, task):
    written = json.loads((folder / task / "evaluation.json").read_text())
    assert written.pop("format") == int(folder.name)
    assert_holds(read_evaluation(folder / task).model_dump(), written)


@versions_of("room")
def test_a_room(folder):
    obstacles = Cylinder(1, 0.5, 0.2, 0, 2.4), Box(-1, 1.2, 0.3, 0.9, 0.6, 0.7, 0.75)
    assert load_room(folder / "room.yaml") == Room("room", (-2, -1.5, 3, 2.5), 2.4, obstacles, 0.8)


@versions_of("arena")
def test_an_arena(folder):
    written = yaml_of(folder / "arena.yaml") | {"calibration": str(folder / "lens.yaml")}
    assert_holds(load_arena(str(folder / "arena.yaml")).model_dump(), written)


@versions_of("settings")
def test_a_settings_file(folder, jackal):
    config, written = read_config(folder / "nav.yaml"), yaml_of(folder / "nav.yaml")
    task = spelt_out(config.task_on(jackal))
    assert_holds(task | {"network": config.network, "ppo": config.ppo}, written)
