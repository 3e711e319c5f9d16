"""`alight check` without a robot file, on a running robot with names of its own."""

import json
import shlex

import pytest
from test_remapped import CLOCKS, WORDS, Controller, drive

from alight.core.messages import STRING
from alight.export.urdf import to_urdf
from alight.ground.links import parts_of
from alight.readings import STOP
from alight.robots import load_robot
from support import ALIGHT, alight, altered


def rover(probe, radius=0.17):
    from alight_ros.topics import LATCHED, Publisher

    base, wheels = Controller(probe, CLOCKS["simulated"]), {"wheel_radius": 0.04}
    robot = altered(load_robot("diffbot"), drive=wheels, footprint={"radius": radius})
    urdf = to_urdf("\u009b2J $(rover)", parts_of(robot))
    Publisher(base.node, STRING, "robot_description", LATCHED).publish({"data": urdf})
    base.node.declare_parameter("linear.x.max_velocity", 0.3)
    return base


def check(launch, probe, folder, *options):
    """The exit status and the output. The robot's nodes need the probe to spin meanwhile."""
    run = launch(["env", "-C", folder, *ALIGHT, "check", *options])
    probe.until(lambda: run.process.poll() is not None)
    return run.process.returncode, run.log.read_text()


@pytest.mark.slow
def test_the_launch_line_works_as_printed_and_no_file_is_replaced(launch, probe, tmp_path):
    base, own = rover(probe), tmp_path / "robot.yaml"
    own.write_text("mine")
    _, said = check(launch, probe, tmp_path, "--json", "--move", "--force")
    report = json.loads(said.splitlines()[-1])
    assert (report["draft"], own.read_text(), set(base.commands)) == (
        "robot-2.yaml",
        "mine",
        {STOP},
    )
    assert (report["preset"], report["train"], report["guard"]) == ("", "", "")
    assert "limits.acceleration" in report["guessed"] and report["passed"]
    assert load_robot(tmp_path / report["draft"]).limits.speed == 0.3
    _, *words = shlex.split(report["launch"])
    assert {*WORDS, f"namespace:={probe.namespace}"} <= {*words}
    launch(["env", "-C", tmp_path, *ALIGHT, *words, "console:=false"])
    drive(probe, base)


@pytest.mark.slow
def test_training_comes_first_where_no_policy_fits(launch, probe, tmp_path):
    rover(probe, radius=0.4)
    (tmp_path / "my $robot.yaml").write_text("old")
    _, said = check(launch, probe, tmp_path, "--no-move", "--out", "my $robot.yaml", "--force")
    train, run = (shlex.split(x) for x in said.splitlines() if x.startswith("    alight"))
    assert train[:4] == ["alight", "train", "nav", "--robot=my $robot.yaml"]
    assert f"policy:={train[4].removeprefix('--out=')}/policy.onnx" in run
    assert "robot:=my $robot.yaml" in run and "\u009b" not in said
    assert load_robot(tmp_path / "my $robot.yaml").footprint.radius == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out mine.yaml", "add --force"),
        ("--out new.yaml --robot jackal", "--out is for a draft"),
        ("--out robot.txt", "is no robot file"),
        ("--odom-topic ~/odom", "private to a node"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_listens(tmp_path, options, message):
    (tmp_path / "mine.yaml").write_text("mine")
    result = alight("check", *options.split(), cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (2, True)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]
