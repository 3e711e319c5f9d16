"""What has been learned of a robot: from the learner's files to the pilot, and to the user."""

import pytest

from alight.errors import AlightError
from alight.robots import load_robot
from alight.robots.differences import differences, overruled, still_holding
from alight.robots.loading import changed
from alight_policies.finetuning.candidates import with_metadata
from alight_policies.runtime.model_store import Fits, StoredFit, check_is_not_learned
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from lineage import refitted

BASE = load_policy("nav-jackal")
JACKAL = BASE.metadata.robot
SLOW = changed(JACKAL, {"dynamics": {"delay": 0.3}, "limits": {"acceleration": 0.6}})
WIDE = {"footprint": {"length": 0.62, "width": 0.62}}


def fitted(folder):
    store = PromotionStore(folder, BASE)
    found = differences(JACKAL, SLOW)
    Fits(folder).add(StoredFit(differences=found, seconds=20, findings=("it is late\nmass: 1",)))
    store.practice.learned = WIDE
    store.keep_up()
    store.keep_up()
    return store


def test_the_fit_and_the_outline_are_a_robot_file_and_outlast_a_restart(tmp_path):
    true = changed(SLOW, WIDE)
    assert fitted(tmp_path).practice.model_of(JACKAL) == true
    assert load_robot(tmp_path / "robot.yaml") == true
    assert PromotionStore(tmp_path, BASE).practice.model_of(JACKAL) == true


def test_a_key_that_the_user_has_edited_since_wins(tmp_path):
    fitted(tmp_path)
    edits = {"dynamics": {"delay": 0.1}, "limits": {"speed": 1.5}, "footprint": {"width": 0.7}}
    edited = changed(JACKAL, edits)
    model = PromotionStore(tmp_path, BASE, robot=edited).practice.model_of(edited)
    assert model == changed(edited, {"limits": {"acceleration": 0.6}})


def test_a_robot_file_that_the_user_has_edited_is_not_replaced(tmp_path):
    store, path = fitted(tmp_path), tmp_path / "robot.yaml"
    path.write_text(edited := path.read_text().replace("delay: 0.3", "delay: 0.35"))
    store.practice.learned = {}
    store.keep_up()
    assert path.read_text() == edited
    assert load_robot(tmp_path / "robot-2.yaml") == SLOW


def test_a_fit_that_makes_no_robot_is_refused_once_and_the_last_one_stays(tmp_path):
    store = fitted(tmp_path)
    Fits(tmp_path).add(StoredFit(differences={"dynamics.delay": (0.04, -1)}, seconds=30))
    with pytest.raises(AlightError, match="delay"):
        store.keep_up()
    store.keep_up()
    assert store.practice.model_of(JACKAL).dynamics.delay == 0.3


def test_the_pilot_explores_only_for_a_learner_that_asks(tmp_path):
    store = PromotionStore(tmp_path, BASE)
    assert not store.practice.explores
    for _ in range(5):
        Fits(tmp_path).add(StoredFit(explores=True))
    store.keep_up()
    assert (store.practice.explores, store.practice.fit) == (True, None)
    assert Fits(tmp_path).numbers() == [3, 4, 5]


def test_a_repaired_version_brings_its_robot_to_a_pilot_that_is_given_the_old_file():
    true = changed(SLOW, WIDE, {"lidar": {"yaw": 0.25}, "limits": {"speed": 0.9}})
    version = with_metadata(BASE, robot=true, differences=differences(JACKAL, true))
    assert version.stated_robot == JACKAL
    for given in (JACKAL, true):
        behaviour = NavPilot(version, given).behaviour
        assert behaviour.sensors.robot == true
        assert behaviour.robot == JACKAL  # A post inside the learned outline is no part of it.
    with pytest.raises(AlightError, match="does not fit"):
        NavPilot(version, load_robot("turtlebot3"))


def test_practice_from_a_repaired_version_can_undo_what_that_knows(tmp_path):
    version = with_metadata(BASE, robot=SLOW, differences=differences(JACKAL, SLOW))
    store = PromotionStore(tmp_path, version)
    assert store.practice.model_of(JACKAL) == SLOW
    Fits(tmp_path).add(StoredFit(differences=differences(SLOW, JACKAL), seconds=20))
    store.keep_up()
    assert store.practice.model_of(JACKAL) == JACKAL


def test_the_file_that_practice_rewrites_is_refused_as_its_own_robot(tmp_path):
    fitted(folder := tmp_path / "practice")
    with pytest.raises(AlightError, match="give the robot that it began with"):
        check_is_not_learned(folder / "robot.yaml", folder)
    check_is_not_learned(folder / "robot.yaml", tmp_path / "another")


def test_versions_still_come_once_the_user_has_put_a_much_larger_body_into_the_file(tmp_path):
    versions, large = Versions(tmp_path), changed(JACKAL, {"footprint": {"length": 0.7}})
    versions.begin_with(BASE)
    versions.keep(with_metadata(refitted(BASE, SLOW), robot=large, differences={}))
    assert versions.load_tuned(1, BASE).stated_robot == large


def test_a_later_fit_bears_a_finding_out_and_a_far_edit_overrules_it():
    known = differences(JACKAL, SLOW)
    robot = changed(SLOW, {"dynamics": {"delay": 0.31}, "limits": {"acceleration": 2.5}})
    assert still_holding(robot, known) == {"dynamics.delay": (JACKAL.dynamics.delay, 0.31)}
    assert overruled(robot, known) == {"limits.acceleration": (0.6, 2.5)}
    assert overruled(JACKAL, known) == overruled(SLOW, known) == still_holding(JACKAL, known) == {}
