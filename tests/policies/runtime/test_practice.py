"""Versions in their folder, going back, where to practise, calls for help, and warnings."""

import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from alight.core import messages
from alight.errors import AlightError
from alight.geometry import Pose
from alight.loop import drive as drive_on
from alight.piloting import OperatorInput
from alight.plant import PlantSetup, make_simulator
from alight.readings import Command, Readings
from alight.recording import cdr
from alight.robots import load_robot
from alight_policies.runtime.nav.mission import NO_ROOM
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from flying import Swarm
from lineage import child_of
from support import Drive, alight, altered, figures, readings_at, room

BASE = load_policy("nav-turtlebot3")
SQUARE = np.array([(-2.0, -2.0), (2.0, -2.0), (2.0, 2.0), (-2.0, 2.0)])


FIRST = child_of(BASE)


def test_an_emergency_stop_counts_against_the_version(turtlebot):
    drive = Drive(room(), turtlebot, picks_goals=True, practice=(practice := Practice(BASE)))
    drive.run(2)
    drive.pilot.step(drive.simulator.time, Readings(), OperatorInput(estop=True))
    assert list(practice.promotion.records[0]) == [False]


@pytest.mark.parametrize(("mark", "record"), [("failure", [False]), ("repositioning", [])])
def test_marks_judge_a_goal_or_leave_it_out(turtlebot, mark, record):
    practice = Practice(BASE)
    pilot = NavPilot(BASE, turtlebot, PilotOptions(practice=practice))
    pilot.go_to(np.array([2.0, 0.0]), "odom")
    pilot.start()
    for step, said in enumerate([{}, {"mark": mark}, {"teleop": Command(0.1)}]):
        pilot.step(step / 10, readings_at(step / 10), OperatorInput(**said))
    assert list(practice.promotion.records[BASE.version]) == record


def test_no_other_policy_in_the_folder_is_lost_and_a_failed_write_is_made_up(tmp_path):
    (tmp_path / "policy.onnx").write_bytes(FIRST.content)
    with pytest.raises(AlightError, match="would be lost"):
        PromotionStore(tmp_path, BASE)
    store, obstacle = PromotionStore(tmp_path / "new", BASE), tmp_path / "new/.policy.onnx.partial"
    obstacle.mkdir()
    with pytest.raises(AlightError, match="cannot write"):
        store.keep_up()
    obstacle.rmdir()
    store.keep_up()
    assert (tmp_path / "new/policy.onnx").read_bytes() == BASE.content


def test_a_choice_is_not_undone_by_what_was_learned_before_it(tmp_path):
    store, versions = PromotionStore(tmp_path, BASE), Versions(tmp_path)
    versions.keep(FIRST)
    versions.choose(0)
    store.keep_up()
    store.keep_up()
    rebooted = PromotionStore(tmp_path, BASE)
    rebooted.keep_up()
    assert {rebooted.practice.promotion.choose().version for _ in range(20)} == {0}


def practising(folder, robot, half=1.6):
    store = PromotionStore(folder, BASE)
    return store, Drive(room(half=half), robot, picks_goals=True, practice=store.practice)


def test_versions_are_tried_between_goals_kept_and_gone_back_to(tmp_path, turtlebot):
    (store, drive), versions = practising(tmp_path, turtlebot), Versions(tmp_path)
    promotion = store.practice.promotion
    versions.keep(FIRST)
    store.keep_up()
    decisions = [each.decision for each in drive.run(70, until_event=False)]
    assert {each.by_candidate for each in promotion.trial.goals} == {True, False}
    assert all(0.05 < each.pace < 0.3 for each in promotion.trial.goals if each.unassisted)
    store.practice.failure_sites["map"] = deque([[1.0, 1.0]])
    versions.keep(child_of(FIRST, -2.0))
    store.keep_up()
    assert load_policy(tmp_path / "policy.onnx").digest == BASE.digest
    while promotion.verdicts.get(2) != "rejected":
        promotion.report(policy := promotion.choose(), policy.version == 1)
    store.keep_up()
    on_goals = {(x.goal_number, x.policy_version) for x in decisions if x.driver == "policy"}
    assert len(on_goals) == len(dict(on_goals))
    listed = figures("versions", tmp_path)
    assert [each["verdict"] for each in listed["versions"]] == ["replaced", "in use", "rejected"]
    assert load_policy(tmp_path / "policy.onnx").digest == FIRST.digest
    rebooted = PromotionStore(tmp_path, load_policy(tmp_path / "policy.onnx"))
    assert rebooted.snapshot()[0] == store.snapshot()[0]
    assert rebooted.snapshot()[0].troubles == [[1.0, 1.0]]

    assert figures("versions", tmp_path, "--use", 0)["in_use"] == 0
    assert load_policy(tmp_path / "policy.onnx").digest == BASE.digest
    assert PromotionStore(tmp_path, BASE).practice.promotion.incumbent.version == 0
    store.keep_up()
    drive.pilot.start()
    assert drive.run(25, until_event=False)[-1].decision.policy_version == 0
    assert "has 0 to 2" in alight("versions", tmp_path, "--use", 7).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FIRST.content[:5000], "not a sound ONNX file"),
        (child_of(load_policy("nav-jackal")).content, "not fine-tuned from"),
        (child_of(FIRST).content, "is version 2"),
    ],
    ids=["cut off", "foreign", "misnamed"],
)
def test_a_bad_candidate_is_refused_once(tmp_path, content, cause):
    store = PromotionStore(tmp_path, BASE)
    Versions(tmp_path).path(1).write_bytes(content)
    with pytest.raises(AlightError, match=cause):
        store.keep_up()
    store.keep_up()
    assert store.practice.promotion.verdicts == {0: "in use"}


@pytest.mark.parametrize("number", [1, 99])
def test_a_bad_candidate_does_not_hide_a_good_one(tmp_path, number):
    store, versions = PromotionStore(tmp_path, BASE), Versions(tmp_path)
    versions.path(number).write_bytes(FIRST.content[:5000])
    with pytest.raises(AlightError):
        store.keep_up()
    versions.keep(FIRST)
    assert store.exchange(*store.snapshot()).candidate.digest == FIRST.digest


def test_a_geofence_in_the_map_frame_outlasts_a_reboot(tmp_path, turtlebot):
    store, drive = practising(tmp_path, turtlebot, half=3)
    drive.pilot.use_fence(SQUARE / 2, "map")
    store.keep_up()
    moments = practising(tmp_path, turtlebot, half=3)[1].run(40, until_event=False)
    assert moments[-1].decision.goal_number > 2
    assert np.abs([each.truth.state.position[:2] for each in moments]).max() < 1


def test_a_new_geofence_ends_a_goal_that_lies_beyond_it(turtlebot):
    drive = Drive(room(), turtlebot)
    drive.pilot.go_to(np.array([2.5, 0.0]), "map")
    drive.run(1)
    drive.pilot.use_fence(SQUARE, "map")
    assert drive.run(0.2)[-1].decision.reason == "the goal lies outside the geofence"


@pytest.mark.parametrize("family", ["ground", "swarm"])
@pytest.mark.slow
def test_it_practises_more_often_where_it_has_failed(turtlebot, family):
    def goals(failure_sites):
        for seed in range(60):
            practice = Practice(BASE if family == "ground" else load_policy("swarm-velocity"))
            practice.failure_sites["map"].extend(failure_sites)
            if family == "ground":
                start = 0, seed / 1000, 0
                drive = Drive(room(half=2.5), turtlebot, start, picks_goals=True, practice=practice)
                yield drive.run(0.8)[-1].decision.goal
            else:
                options = {"picks_goals": True, "seed": seed, "practice": practice}
                swarm = Swarm("swarm-velocity", [(0, 0, 1.5)], **options)
                swarm.run(0.2)
                yield swarm.last.goals[0]

    spot = [1.5, 0] if family == "ground" else [1.5, 0, 1.5]
    usual, keen = (sum(x > abs(y) for x, y, *_ in goals(each)) for each in ([], [spot] * 3))
    assert usual + 8 < keen < 58


def test_after_three_failures_in_a_row_it_waits_for_the_operator(turtlebot):
    practice = Practice(child_of(BASE, -2.0))
    drive = Drive(room(half=1.3), turtlebot, picks_goals=True, practice=practice)
    decisions = [each.decision for each in drive.run(130, until_event=False)]
    assert [each.event for each in decisions if each.event] == ["abandoned"] * 3
    assert (decisions[-1].driver, decisions[-1].help[:14]) == ("stopped", "3 goals in a r")

    def step(**said):
        readings = drive.simulator.advance(0.1)[0]
        return drive.pilot.step(drive.simulator.time, readings, OperatorInput(**said))

    assert step(teleop=Command()).help
    taken_over = step(teleop=Command(0.1))
    assert (taken_over.driver, taken_over.help) == ("operator", "")


def test_with_no_room_for_a_goal_it_tries_every_way_out_and_then_calls(turtlebot):
    pilot = NavPilot(BASE, turtlebot, PilotOptions(picks_goals=True))
    pilot.use_fence(SQUARE / 4, "odom")
    for times in np.arange(10, 810).reshape(2, -1) / 10:
        pilot.start()
        decisions = [pilot.step(now, readings_at(now), OperatorInput()) for now in times]
        moves = {tuple(np.sign(x.command[:2])) for x in decisions if x.driver == "recovery"}
        assert len(moves) == 8
        assert not decisions[250].help
        assert {(x.driver, x.help) for x in decisions[300:]} == {("stopped", NO_ROOM)}


def test_on_a_low_battery_it_calls_and_carries_on_after_the_swap(turtlebot):
    pilot = NavPilot(BASE, turtlebot, PilotOptions(picks_goals=True))
    pilot.start()
    decisions = []
    for tick, charge in enumerate([0.5] * 12 + [0.08, None, 0.9, 0.9]):
        if charge == 0.9:
            pilot.start()
        readings = replace(readings_at(1 + tick / 10), charge=charge)
        decisions.append(pilot.step(tick / 10, readings, OperatorInput()))
    assert [bool(each.help) for each in decisions[-5:]] == [False, True, True, False, False]
    assert (decisions[-3].driver, decisions[-3].reason[:18]) == ("stopped", "the battery is low")
    assert (decisions[-5].goal is None, decisions[-3].goal is None) == (False, True)


@pytest.mark.parametrize(("sent", "charge"), [(0.5, 0.5), (85, 0.85), (0, None), (math.nan, None)])
def test_a_charge_is_read_as_drivers_really_send_it(sent, charge):
    message = cdr.deserialise(
        messages.BATTERY, cdr.serialise(messages.BATTERY, {"percentage": sent})
    )
    assert messages.charge_of(message) == charge


@pytest.mark.parametrize("name", ["turtlebot3", "diffbot", "jackal"])
@pytest.mark.slow
def test_the_stated_drift_bounds_the_true_one(name):
    robot, ratios = load_robot(name), []
    simulator = make_simulator("fast", PlantSetup(robot, room(half=30), randomise=True))
    for seed in range(12):
        simulator.reset([Pose()], seed)
        pilot, rng = NavPilot(None, robot), np.random.default_rng(seed)
        pilot.start()

        class Wanders:
            def react(self, truth, status, turns=rng.normal(0.15, 0.3, 20)):  # noqa: B008
                return OperatorInput(teleop=Command(0.2, turns[int(truth.state.stamp / 3)]))

        last = next(each for each in drive_on(simulator, pilot, Wanders()) if each.time > 40)
        error = math.dist(last.readings.odom.pose[:2], last.truth.state.pose[:2])
        ratios.append(error / last.decision.drift)
    assert 0.1 < np.median(ratios) <= max(ratios) < 1.1


def test_without_pose_it_warns_when_the_geofence_may_have_drifted(turtlebot):
    robot = altered(turtlebot, randomise={"odometry_drift": 0.1})
    drive = Drive(room(), robot, pose=False, picks_goals=True)
    drive.run(0.2)
    drive.pilot.use_fence(SQUARE, "odom")
    warnings = [each.decision.warning for each in drive.run(60, until_event=False)]
    assert warnings[20] == ""
    assert any("the geofence may be 0." in each for each in warnings)
    assert Drive(room(), robot).run(1)[-1].decision.drift is None


def test_a_warning_names_the_input_that_has_left_its_training_range(turtlebot):
    def warnings(gain):
        drive = Drive(room(), altered(turtlebot, limits={"speed": 0.6}), picks_goals=True)
        send = drive.simulator.send
        drive.simulator.send = lambda x: send(x._replace(forward=gain * x.forward))
        return [each.decision.warning for each in drive.run(20, until_event=False)]

    assert set(warnings(1)) == {""}
    assert any("input speed is 0." in x for x in warnings(2.5))


def test_a_drones_warning_names_it_too():
    swarm = Swarm("swarm-velocity", [(0, 0, 1), (2, 0, 1)])
    swarm.run(2)
    assert swarm.last.status()["warning"] == ""

    def spin(readings):
        rates = readings.own.rates + np.array([(0, 0, 0), (0, 0, 300)])
        return replace(readings, own=readings.own._replace(rates=rates))

    swarm.run(1, spoil=spin)
    assert swarm.last.status()["warning"].startswith("cf1: input rates[2] is ")
