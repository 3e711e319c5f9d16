"""What check, report and export do for a family that has no code for them: examples/reacher."""

import json
from itertools import islice
from pkgutil import resolve_name

import numpy as np
import pytest
from click.testing import CliRunner

from alight.core.family import family_named
from alight.core.teleop import Axis, TeleopMap
from alight.core.tools import Tools
from alight.core.topics import Topic
from alight.errors import AlightError
from alight.export.parts import LIGHT, Links, Part
from alight.loop import run
from alight.piloting import OperatorInput
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command
from alight.recording.steps import step_messages
from alight.robots import load_robot
from alight_cli.main import alight
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.policy import load_policy
from pages import Page
from support import record

pytestmark = pytest.mark.usefixtures("with_reacher")


def printed(*arguments):
    result = CliRunner().invoke(alight, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def failed_checks():
    results = printed("check", "--robot", "reacher", "--plant", "fast")
    passed = results.pop("passed")
    failed = {name for name, result in results.items() if result != "ok"}
    assert (len(results), passed) == (8, not failed)
    return failed


def test_a_sound_robot_passes():
    assert failed_checks() == set()


def altered_topic(patch, kind, **changes):
    from alight_reacher import ReacherTopics

    (topic,) = getattr(ReacherTopics, kind)
    patch.setattr(ReacherTopics, kind, (Topic(**vars(topic) | changes),))


def after(patch, path, change):
    """Passes what that method returns through `change`, which is also given the object."""
    method = resolve_name(f"alight_reacher.{path}")
    patch.setattr(f"alight_reacher.{path}", lambda self, *x: change(self, method(self, *x)))


def test_noise_is_not_taken_for_motion(monkeypatch):
    random = np.random.default_rng(0)

    def noisy(_, readings):
        joints = readings["joint_states"]
        return {"joint_states": joints._replace(velocities=random.normal(joints.velocities, 0.05))}

    after(monkeypatch, "robot.ReacherSimulator.advance", noisy)
    assert failed_checks() == set()


def clock_runs_fast(patch):
    def late(simulator, readings):
        simulator.time += 0.01
        return readings

    after(patch, "robot.ReacherSimulator.advance", late)


def stamps_stand(patch):
    patch.setattr("alight_reacher.header", lambda stamp, frame: {})


def velocities_are_lost(patch):
    from alight_reacher.robot import Joints

    altered_topic(patch, "readings", decode=lambda x: Joints(np.array(x.position), np.zeros(2)))


def targets_are_swapped(patch):
    altered_topic(patch, "commands", decode=lambda x: np.array(x.position)[::-1])


def starts_by_itself(patch):
    after(patch, "behaviour.ReachBehaviour.sense", lambda behaviour, _: behaviour.start(0))


def has_an_idle_axis(patch):
    idle = Axis("up", 1.0, "right_y")
    after(patch, "ReacherFamily.teleop", lambda _, teleop: TeleopMap(*teleop.axes, idle))


def times_out_late(patch):
    patch.setattr("alight_reacher.robot.COMMAND_TIMEOUT", 1.0)


def stops_by_zeros(patch):
    after(patch, "behaviour.JointLimits.stop", lambda *_: np.zeros(2))


def trusts_old_readings(patch):
    def fresh(behaviour, _):
        behaviour.sensed_at = np.inf

    after(patch, "behaviour.ReachBehaviour.sense", fresh)


STANDS, STOPS = "stands before start", "the safety filter stops it"


@pytest.mark.parametrize(
    ("spoil", "checks"),
    [
        (clock_runs_fast, {"time advances"}),
        (stamps_stand, {"time advances"}),
        (velocities_are_lost, {"readings survive their messages"}),
        (targets_are_swapped, {"commands survive their messages"}),
        (starts_by_itself, {STANDS}),
        (has_an_idle_axis, {"each teleop axis moves it"}),
        (times_out_late, {"stops on silence"}),
        (stops_by_zeros, {STANDS, STOPS}),
        (trusts_old_readings, {"the pilot stops on stale readings"}),
    ],
)
def test_a_fault_fails_its_own_checks_and_no_others(monkeypatch, spoil, checks):
    spoil(monkeypatch)
    assert failed_checks() == checks


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    """It has hardly learned, but it drives."""
    folder = tmp_path_factory.mktemp("run")
    return printed("train", "reach", "--steps", 20_000, "--out", folder)["policy"]


def page_of(folder):
    printed("report", folder)
    page = Page((folder / "report.html").read_text("utf-8"))
    return page, {row["name"]: row for row in page.rows}


def test_its_evaluation_gets_a_page(tmp_path, policy):
    scored = printed("eval", policy, "--episodes", 4, "--out", tmp_path)
    page, rows = page_of(tmp_path)
    assert rows[tmp_path.name]["success"].startswith(f"{scored['success']:.1%} (")
    assert "Arrived by then" in page.text


def test_its_recording_gets_a_page(tmp_path, policy):
    def react(now, truth, status):
        if 1 < now < 3.05:
            return {0: OperatorInput(Command(turn=0.3), mark="wobbly" if now < 1.15 else None)}
        return {0: OperatorInput(release=True)}

    robot = load_robot("reacher")
    pilot = Pilot(PilotSetup(load_policy(policy), robot, picks_goals=True))
    pilot.start()
    steps = list(islice(run(make_simulator("fast", PlantSetup(robot)), pilot, react), 111))
    record(tmp_path, robot, pilot.task, [(x.time, step_messages(*x[:-1])) for x in steps])
    page, rows = page_of(tmp_path)
    whole = rows[tmp_path.name]
    assert (whole["robot"], whole["takeovers"]) == ("reacher", "1")
    assert int(whole["goals"]) == steps[-1].decision.counts["goals"] >= 2
    assert float(rows["operator"]["seconds"]) == pytest.approx(2.0, abs=0.15)
    assert float(rows["policy"]["seconds"]) == pytest.approx(9.0, abs=0.4)
    assert "wobbly" in rows
    assert "Where it happened" not in page.text


@pytest.mark.parametrize(
    ("command", "lacked"),
    [
        ("export reacher --out {}/a.urdf", "links to export"),
        ("export reacher --world rooms --out {}/a.sdf", "worlds to export"),
        ("identify {} --robot reacher --out {}/a.yaml", "system identification"),
        ("emulate --robot reacher", "emulated devices"),
        ("check --robot reacher --plant hardware", "checks for --plant hardware"),
    ],
)
def test_a_tool_that_it_lacks_is_refused(tmp_path, command, lacked):
    with pytest.raises(AlightError, match=f"family reacher has no {lacked}"):
        printed(*(word.format(tmp_path) for word in command.split()))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["urdf", "sdf", "usda"])
def test_links_are_all_that_it_needs_to_be_exported(tmp_path, monkeypatch, suffix):
    class ArmTools(Tools):
        def links(self, robot):
            return Links([Part("pedestal", *LIGHT), Part("upper_arm", *LIGHT, at=(0, 0, 0.1))])

    if suffix == "usda":
        pytest.importorskip("pxr")
    monkeypatch.setattr(family_named("reacher"), "tools", ArmTools)
    printed("export", "reacher", "--out", path := tmp_path / f"arm.{suffix}")
    assert '"upper_arm"' in path.read_text()
