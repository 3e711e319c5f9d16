"""The recipe `repair`: when it offers what, and a whole repair."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from alight.errors import AlightError
from alight.robots import load_robot
from alight.robots.differences import has_changed
from alight.robots.loading import changed
from alight_cli.practice import Rehearsal
from alight_families.ground.episodes import GroundEpisodes
from alight_policies.finetuning import repair
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.repair import Repair
from alight_policies.runtime.model_store import StoredFit
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from lineage import refitted

BASE = load_policy("nav-jackal")
JACKAL = BASE.metadata.robot
LATE = changed(JACKAL, {"dynamics": {"delay": 0.3}})


class Offers:
    """In place of Candidates. Each offer is judged by the next call of `work`."""

    def __init__(self):
        self.in_use, self.made, self.evidence = BASE, [], SimpleNamespace(success_before=1.0)
        self.is_busy = self.awaits_the_pilot = self.has_passed = False

    def offer(self, network, stage, needs):
        self.made.append((stage.method, needs))
        self.is_busy = True

    def work(self, seconds):
        self.is_busy = False

    def withdraw(self):
        self.made.pop()
        self.is_busy = False


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.setattr(repair, "_FIRST_ROUND", 1e-9)
    monkeypatch.setattr(repair, "_LONGEST_ROUND", 4e-9)
    given = []
    trainer = SimpleNamespace(steps=1, policy=lambda: BASE, work=lambda _: sum(range(9999)))
    trainer.use_robot = lambda robot, place: given.append(robot)
    monkeypatch.setattr(repair, "Retrainer", lambda *_: trainer)
    model = SimpleNamespace(stated=JACKAL, robot=LATE, learned={}, counts={"steps": 1}, place=list)
    model.fit, offers = StoredFit(seconds=20, findings=("it is late",)), Offers()
    model.seconds, model.given_to_the_trainer = 20, given
    return model, offers, Repair(model, offers, 0)


def settle(method):
    assert not all(method.work(1.0) for _ in range(100))


def test_a_sound_robot_gets_no_version(parts):
    model, offers, method = parts
    model.fit = StoredFit(seconds=20)
    settle(method)
    assert (offers.made, method.status()["stage"]) == ([], "the robot is as its file says")


@pytest.mark.parametrize(("success", "rounds"), [(1.0, 1), (0.9, 3)])
def test_the_model_comes_first_and_retraining_goes_on_while_goals_are_lost(parts, success, rounds):
    _, offers, method = parts
    offers.evidence.success_before = success
    settle(method)
    assert offers.made == [("identify", "to be as safe")] + [("repair", "a gain")] * rounds


def test_retraining_carries_on_after_a_restart(parts):
    model, offers, method = parts
    offers.in_use = refitted(BASE, LATE, findings=model.fit.findings)
    settle(method)
    assert offers.made == [("repair", "a gain")]


def test_retraining_takes_up_the_newest_fit(parts):
    model, offers, method = parts
    offers.evidence.success_before = 0.9
    while len(offers.made) < 2:
        method.work(1.0)
    model.robot = changed(LATE, {"dynamics": {"delay": 0.31}})
    settle(method)
    assert model.given_to_the_trainer == [model.robot]


def test_a_model_that_never_came_into_use_is_offered_again_later(parts):
    model, offers, method = parts
    for model.seconds, count in ((20, 1), (100, 1), (200, 2), (400, 2)):
        settle(method)
        assert [method for method, _ in offers.made].count("identify") == count


def test_nothing_is_offered_from_the_past_of_a_recording(parts):
    model, offers, method = parts
    model.seconds = 10
    settle(method)
    assert (offers.made, method.status()["stage"]) == ([], "reading the recording")


def test_a_finding_is_repaired_however_small_its_number(parts):
    model, offers, method = parts
    model.robot = changed(JACKAL, {"dynamics": {"wheel_scale": [0.9, 1.0]}})
    settle(method)
    assert [method for method, _ in offers.made] == ["identify", "repair"]


def test_a_robot_that_the_trainer_refuses_does_not_end_the_learner(parts, monkeypatch, caplog):
    def refuse(*_):
        raise AlightError("it fits in no world")

    monkeypatch.setattr(repair, "Retrainer", refuse)
    parts[1].withdraw = list
    settle(parts[2])
    assert not parts[2].work(1.0)
    assert caplog.text.count("it fits in no world") == 1


def test_nothing_more_is_offered_during_the_robots_trial(parts):
    _, offers, method = parts
    method.work(1.0)
    offers.awaits_the_pilot = True
    settle(method)
    assert len(offers.made) == 1


def test_paired_runs_begin_anew_once_a_contact_has_changed_the_outline(parts):
    model, offers, method = parts
    method.work(1.0)
    model.learned = {"footprint": {"width": 0.6}}
    model.robot = changed(LATE, model.learned)
    method.work(1.0)
    assert offers.is_busy and len(offers.made) == 1


@pytest.mark.parametrize(
    ("changes", "counts"),
    [
        ({"dynamics": {"delay": 0.32}, "randomise": {"delay": 0.2}}, False),
        ({"dynamics": {"delay": 0.42}}, True),
        ({"lidar": {"yaw": 0.01, "beams": 719}}, False),
        ({"footprint": {"width": 0.45}}, True),
    ],
)
def test_the_scatter_of_fits_is_no_new_model(changes, counts):
    assert has_changed(LATE, changed(LATE, changes)) == counts


def test_prior_experience_is_for_the_residual_recipe(tmp_path):
    with closing(
        Rehearsal(GroundEpisodes(BASE, JACKAL, JACKAL), tmp_path / "a").record(3, None)
    ) as x:
        next(x)
    PromotionStore(tmp_path / "b", BASE)
    for prior, recipe in ([], "repair"), ([tmp_path / "a"], "residual"):
        with closing(Learner(tmp_path / "b", prior=prior)) as learner:
            assert learner.status()["recipe"] == recipe


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_late_robot_is_repaired_with_no_operator_and_no_contact(tmp_path):
    episodes, touched = GroundEpisodes(BASE, JACKAL, LATE, seed=500, world="clutter"), []
    rehearsal = Rehearsal(
        episodes, tmp_path, corrects=False, watch=lambda x: touched.append(x.truth.touched)
    )
    with closing(rehearsal.turns()) as turns:
        seconds, policy = next(each for each in turns if each[1].version or each[0] > 300)
    assert seconds <= 300 and not any(touched)
    assert policy.metadata.findings and policy.metadata.evidence.is_as_safe
    assert policy.stated_robot.dynamics == JACKAL.dynamics
    assert Versions(tmp_path).load_tuned(policy.version, BASE).digest == policy.digest
    for robot in (policy.metadata.robot, load_robot(tmp_path / "robot.yaml")):
        assert robot.dynamics.delay == pytest.approx(0.3, abs=0.05)
