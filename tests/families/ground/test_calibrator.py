"""Fine-tuning finds a lidar that is askew, and the pilot turns its scans back."""

import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from alight.errors import AlightError
from alight.geometry import Pose
from alight.ground.scan import ScanAdapter
from alight.ground.scan_matching import angles_of
from alight.piloting import OperatorInput
from alight.readings import Command, Odometry
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import Box, Cylinder
from alight_families.ground.calibrator import LidarYawCalibrator
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.offline import finetune
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.metadata import LidarTurn
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from lineage import child_of
from support import ROOT, Drive, alight, altered, figures, record_drive, room

JACKAL, BASE = load_robot("jackal"), load_policy("nav-jackal")
HALL = room(Box(2, 1.5, 0.4, 0.6, 0.6), Cylinder(-2, -1, 0.3), half=5)
TURNED = child_of(BASE, lidar_turn=LidarTurn(stated_yaw=0.0, radians=0.25))


def moments_of(robot, turn, seconds=40, **differences):
    simulated = altered(robot.with_lidar_yaw(robot.lidar.yaw + turn), **differences)
    drive = Drive(HALL, robot, simulated=simulated, picks_goals=True)
    return drive.run(seconds, until_event=False)


def turn_in(*recordings, base=BASE):
    return ResidualTrainer(base, Recipe(capacity=5000), 0, recordings).calibrator.found


@pytest.fixture(scope="module")
def askew():
    return moments_of(JACKAL, 0.25, 60)


@pytest.fixture(scope="module")
def straight():
    return moments_of(JACKAL, 0.0, 70, dynamics={"delay": 0.2, "wheel_scale": (0.85, 1.0)})


@pytest.mark.parametrize(
    ("name", "lidar", "turn", "seconds"),
    [
        ("jackal", {}, -0.15, 30),
        ("jackal", {"upside_down": True}, 0.1, 25),
        ("turtlebot3", {"yaw": 2.9}, 0.15, 100),
    ],
)
def test_it_is_found_on_any_mount(tmp_path, name, lidar, turn, seconds):
    robot = altered(load_robot(name), lidar=lidar)
    record_drive(tmp_path, robot, moments_of(robot, turn, seconds))
    found = turn_in(tmp_path, base=load_policy(f"nav-{name}"))
    assert (found.stated_yaw, found.radians) == (robot.lidar.yaw, pytest.approx(turn, abs=0.02))


def test_a_large_turn_is_found(tmp_path, turtlebot):
    record_drive(tmp_path, turtlebot, moments_of(turtlebot.with_lidar_yaw(-0.7), 0.0, 100))
    assert turn_in(tmp_path, base=load_policy("nav-turtlebot3")).radians == pytest.approx(
        -0.7, abs=0.02
    )


def test_a_late_robot_with_a_worn_wheel_is_not_taken_for_askew(tmp_path, straight):
    record_drive(tmp_path, JACKAL, straight)
    assert turn_in(tmp_path) is None


def among_people(moment, turn):
    """Three walk with the robot, and forty cross the hall slowly, all the same way."""
    if (scan := moment.readings.scan) is None:
        return moment
    places = np.random.default_rng(0).uniform(0, 10, (40, 2))
    crowd = np.add(places, (0, 0.15 * moment.time)) % 10 - 5
    crowd = moment.readings.odom.pose.inverse().to_parent(crowd)
    people = np.vstack([crowd[np.hypot(*crowd.T) > 0.7], [(0.3, 0.7), (0.3, -0.7), (1.2, 0)]])
    seen = (people @ (1, 1j)) * np.exp(-1j * (angles_of(scan) + turn))[:, None]
    depths = np.sqrt(np.maximum(0.25**2 - seen.imag**2, 0))
    hits = np.where((depths > 0) & (seen.real > 0), seen.real - depths, np.inf).min(axis=1)
    scan = replace(scan, ranges=np.fmin(scan.ranges, hits))
    return moment._replace(readings=replace(moment.readings, scan=scan))


def test_people_who_walk_about_neither_feign_a_turn_nor_hide_one(tmp_path, straight, askew):
    record_drive(tmp_path / "straight", JACKAL, [among_people(x, 0.0) for x in straight])
    record_drive(tmp_path / "askew", JACKAL, [among_people(x, 0.25) for x in askew])
    assert turn_in(tmp_path / "straight") is None
    assert turn_in(tmp_path / "askew").radians == pytest.approx(0.25, abs=0.02)


class Circles:
    def react(self, truth, status):
        return OperatorInput(teleop=Command(0.5, 0.35))


def test_a_robot_that_slides_on_one_long_curve_is_not_taken_for_askew(tmp_path):
    """Its lidar lies farther from its pivot than the file says."""
    simulated = altered(JACKAL, lidar={"x": JACKAL.lidar.x + 0.15})
    drive = Drive(room(half=4), JACKAL, (0, -1.4, 0), simulated=simulated, picks_goals=True)
    record_drive(tmp_path, JACKAL, drive.run(30, Circles(), until_event=False))
    assert turn_in(tmp_path) is None


def test_a_recording_that_tells_nothing_leaves_the_finding(tmp_path, askew):
    record_drive(tmp_path / "long", JACKAL, askew)
    record_drive(tmp_path / "short", JACKAL, askew[:40])
    assert turn_in(tmp_path / "long", tmp_path / "short").radians == pytest.approx(0.25, abs=0.02)


def test_wheels_that_spin_tell_nothing(tmp_path, askew):
    held = askew[0].readings.scan
    spinning = [
        x._replace(
            readings=replace(
                x.readings,
                odom=Odometry.planar(x.time, Pose(x.time, 0, 0), 1.0, 0.0),
                scan=replace(held, stamp=x.time),
            )
        )
        for x in askew
    ]
    record_drive(tmp_path, JACKAL, spinning)
    assert turn_in(tmp_path) is None
    assert turn_in(tmp_path, base=TURNED) == TURNED.metadata.lidar_turn


def test_it_follows_a_lidar_that_is_knocked_and_then_straightened(tmp_path, askew):
    found, straight = [], moments_of(JACKAL, 0.0, 60)
    for moments in (straight, askew, straight):
        record_drive(tmp_path, JACKAL, moments)
        found.append(turn.radians if (turn := turn_in(tmp_path)) else 0.0)
    assert found == [0.0, pytest.approx(0.25, abs=0.02), 0.0]


def test_a_robot_file_that_is_corrected_as_advised_fits_later_versions_too(tmp_path, askew):
    record_drive(tmp_path, JACKAL, askew)
    found, corrected = turn_in(tmp_path), JACKAL.with_lidar_yaw(0.25)
    record_drive(tmp_path, corrected, askew)
    assert turn_in(tmp_path) == found
    assert child_of(BASE, lidar_turn=found).task_on(corrected).robot == corrected
    for policy, robot in ((BASE, corrected), (TURNED, JACKAL.with_lidar_yaw(-0.25))):
        with pytest.raises(AlightError, match="lidar's direction"):
            NavPilot(policy, robot)


def test_the_learner_sees_what_the_next_version_will(tmp_path, askew):
    record_drive(tmp_path, JACKAL, askew)
    task = NavTask(JACKAL)
    batches = Experience(
        tmp_path, Recipe(), task, BASE, survey := LidarYawCalibrator(task, None)
    ).read_all()
    last = [x for batch in batches for x in batch][-1]
    (moment,) = (x for x in askew[-30:] if np.array_equal(x.decision.action, last.action))
    seen = task.nearness(ScanAdapter(JACKAL, survey.found.radians).adapt(moment.readings.scan))
    unturned = task.nearness(ScanAdapter(JACKAL).adapt(moment.readings.scan))
    sectors, recorded = task.settings.sectors, moment.decision.observation
    assert last.observation[:sectors] == pytest.approx(seen, abs=1e-5)
    assert last.observation[:sectors] != pytest.approx(unturned, abs=1e-3)
    assert last.observation[sectors:] == pytest.approx(recorded[sectors:])


@pytest.mark.slow
def test_versions_carry_it_live_and_offline(tmp_path, askew):
    record_drive(live := tmp_path / "live", JACKAL, askew)
    PromotionStore(live, BASE)
    recipe = Recipe(warm_up_seconds=10, critic_only_updates=10, updates_per_version=200, batch=16)
    with closing(Learner(live, recipe)) as learner:
        while learner.work(1.0):
            pass
    assert learner.latest.metadata.lidar_turn.radians == pytest.approx(0.25, abs=0.02)
    (path := tmp_path / "offline.onnx").write_bytes(
        finetune(BASE, [live], recipe, 1, 0, "").content
    )
    assert str(learner.latest.metadata.lidar_turn.radians) in alight("inspect", path).stdout


def warnings_with(policy, turn, robot=JACKAL):
    drive = Drive(HALL, robot, simulated=JACKAL.with_lidar_yaw(turn))
    drive.pilot = NavPilot(policy, robot, PilotOptions(picks_goals=True))
    drive.pilot.start()
    return [moment.decision.warning for moment in drive.run(12, until_event=False)]


def test_a_policys_turn_is_used_only_on_a_robot_that_bears_it_out():
    assert set(warnings_with(TURNED, 0.0)) == {""}
    warnings = warnings_with(TURNED, 0.25)
    assert (warnings[0], "lidar.yaw 0.250" in warnings[-1]) == ("", True)


def test_a_robot_file_that_has_been_corrected_is_not_turned_again():
    assert not any("askew" in x for x in warnings_with(TURNED, 0.15, JACKAL.with_lidar_yaw(0.15)))


def test_eval_simulates_the_robot_that_it_is_given_or_else_the_lidar_as_found(tmp_path):
    (path := tmp_path / "turned.onnx").write_bytes(TURNED.content)
    given = "eval", path, "--world", "clutter", "--episodes", 2
    as_found, straight = figures(*given), figures(*given, "--robot", "jackal")
    assert as_found == figures(*given, "--simulated-robot", ROOT / "benchmarks/gaps/askew.yaml")
    assert as_found != straight == figures(*given, "--simulated-robot", "jackal")


@pytest.mark.parametrize("radians", [0.8, -3.0, math.nan])
def test_a_policy_cannot_turn_the_safety_stage_any_way_it_likes(radians):
    with pytest.raises(AlightError, match="lidar_turn"):
        child_of(BASE, lidar_turn=LidarTurn.model_construct(stated_yaw=0.0, radians=radians))
