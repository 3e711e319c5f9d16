"""Trials on the robot, rollback, and what is said of them."""

import pytest
from promotion import CASES, rates_of

from alight.core.fits import RobotFit
from alight.robots.loading import changed
from alight_policies.finetuning.candidates import with_metadata
from alight_policies.runtime.metadata import Evidence
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from lineage import child_of, refitted
from support import Drive, alight, figures, record_drive, room

BASE = load_policy("nav-jackal")
GAIN = Evidence(against=0, episodes=30, success=1, success_before=0.6, shows_gain=True)
MARKUP = "<b>late</b>\x1b[2J"
LATE = changed(BASE.metadata.robot, {"dynamics": {"delay": 0.3}})
REFITTED = refitted(BASE, LATE, evidence=GAIN, findings=(MARKUP,))
PROVEN = child_of(BASE, 0.01, evidence=GAIN)


def fit(delay, seconds):
    return RobotFit(changes={"dynamics": {"delay": delay}}, seconds=seconds, findings=(MARKUP,))


def drive(promotion, goals, succeeds=lambda version: True):
    for _ in range(goals):
        policy = promotion.choose()
        promotion.report(policy, succeeds(policy.version))


def trying(candidate, practice=None):
    practice = practice or Practice(BASE)
    practice.fit = fit(0.3, 20)
    drive(practice.promotion, 8)
    practice.promotion.offer(candidate)
    practice.promotion.choose()
    return practice, practice.promotion


@pytest.mark.parametrize(
    "case", ["worse", "worse_in_streaks", "worse_but_quicker", "equal", "misled"]
)
def test_a_version_that_is_no_better_is_rarely_promoted(case):
    assert rates_of(CASES[case], 300, seed=500)["promoted"] <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("case", ["misled_in_streaks", "misled_from_perfect", "worse_than_poor"])
def test_that_holds_in_the_hardest_cases(case):
    assert rates_of(CASES[case], 3000, seed=500)["promoted"] <= 0.05


@pytest.mark.parametrize(
    ("case", "goals"), [("better", 60), ("repaired", 30), ("only_quicker", 40)]
)
def test_a_better_version_is_promoted(case, goals):
    rates = rates_of(CASES[case], 50, seed=500)
    assert rates["still_in_use"] > 0.7 and rates["goals"] < goals


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [({}, "in use"), ({"shows_gain": False}, "rejected"), ({"against": 7}, "rejected")],
)
def test_only_a_simulated_gain_over_the_incumbent_stands_for_one_on_the_robot(changes, verdict):
    _, promotion = trying(child_of(BASE, evidence=GAIN.model_copy(update=changes)))
    drive(promotion, 12)
    assert promotion.verdicts[1] == "on trial"
    drive(promotion, 100)
    assert promotion.verdicts[1] == verdict


@pytest.mark.parametrize("robots", [1, 8])
def test_a_version_that_fails_is_dropped_after_few_goals(robots):
    _, promotion = trying(PROVEN, Practice(BASE, robots))
    drive(promotion, 30, lambda version: version == 0)
    assert promotion.totals[1][0] <= 4
    assert promotion.reasons[1].startswith("It was dropped, because it did worse on the robot.")


def test_a_trial_that_is_ahead_goes_on_and_only_the_newest_version_waits():
    _, promotion = trying(PROVEN)
    promotion.offer(second := child_of(PROVEN))
    promotion.offer(child_of(second))
    drive(promotion, 80)
    assert promotion.verdicts[1] == "in use" and set(promotion.verdicts) == {0, 1, 3}


def test_one_that_passes_its_trial_by_luck_is_rolled_back():
    _, promotion = trying(PROVEN)
    drive(promotion, 80)
    assert promotion.incumbent is PROVEN
    drive(promotion, 8, lambda version: version == 0)
    assert promotion.verdicts == {0: "in use", 1: "rolled back"}


def test_a_goal_that_began_before_the_trial_is_no_part_of_it():
    _, promotion = trying(PROVEN)
    promotion.report(BASE, False, was_drawn=False)
    assert promotion.trial.goals == [] and promotion.totals[0] == (9, 8)


@pytest.mark.parametrize(
    ("later", "succeeds", "verdict"),
    [(0.27, True, "in use"), (0.05, True, "rejected"), (0.3, False, "on trial")],
)
def test_a_new_model_needs_a_later_fit_that_agrees_and_goals_no_worse(later, succeeds, verdict):
    practice, promotion = trying(REFITTED)
    drive(promotion, 5, lambda version: succeeds)
    assert promotion.verdicts[1] == "on trial"
    practice.fit = fit(later, 40)
    drive(promotion, 1, lambda version: succeeds)
    assert promotion.verdicts[1] == verdict


def test_a_new_model_without_paired_runs_is_dropped():
    assert trying(refitted(BASE, LATE))[1].verdicts[1] == "rejected"


@pytest.mark.parametrize(("findings", "verdict"), [(("it is late",), "on trial"), ((), "rejected")])
def test_a_model_that_is_only_as_safe_is_tried_if_the_robot_differs(findings, verdict):
    evidence = GAIN.model_copy(update={"shows_gain": False, "is_as_safe": True})
    version = with_metadata(REFITTED, evidence=evidence, findings=findings)
    assert trying(version)[1].verdicts[1] == verdict


def test_another_network_cannot_pass_as_a_new_model():
    lineage = PROVEN.metadata.lineage[0], REFITTED.metadata.lineage[1]
    disguised = child_of(BASE, 0.01, evidence=GAIN)
    disguised.metadata = disguised.metadata.model_copy(update={"lineage": lineage})
    practice, promotion = trying(disguised)
    practice.fit = fit(0.3, 40)
    drive(promotion, 12)
    assert promotion.incumbent is BASE


def test_a_model_is_rolled_back_by_fits_and_not_by_goals():
    practice, promotion = trying(REFITTED)
    practice.fit = fit(0.3, 40)
    drive(promotion, 4)
    drive(promotion, 12, lambda version: False)
    assert promotion.incumbent is REFITTED
    practice.fit = fit(BASE.metadata.robot.dynamics.delay + 0.005, 80)
    drive(promotion, 1)
    assert promotion.verdicts == {0: "in use", 1: "rolled back"}


def test_a_restart_gives_a_trial_no_second_chance(tmp_path):
    Versions(tmp_path).keep(BASE)
    Versions(tmp_path).keep(PROVEN)
    drive((store := PromotionStore(tmp_path, BASE)).practice.promotion, 8)
    store.keep_up()
    for _ in range(12):
        (store := PromotionStore(tmp_path, BASE)).keep_up()
        drive(store.practice.promotion, 2, lambda version: version == 0)
        store.keep_up()
    row = Versions(tmp_path).describe()[1]
    assert row["verdict"] == "rejected" and row["goals"] <= 4


@pytest.mark.slow
def test_the_command_and_the_report_say_what_was_found_and_why(tmp_path, jackal):
    store = PromotionStore(folder := tmp_path / "run", BASE)
    Versions(folder).keep(REFITTED)
    practice, promotion = trying(REFITTED, store.practice)
    practice.fit = fit(0.3, 40)
    drive(promotion, 4)
    store.keep_up()
    assert load_policy(folder / "policy.onnx").digest == REFITTED.digest
    record_drive(folder, jackal, Drive(room(), jackal, picks_goals=True).run(1))
    assert figures("report", folder, "--out", tmp_path / "report.html")
    page, printed = (tmp_path / "report.html").read_text(), alight("versions", folder).stdout
    for text in (page, printed):
        assert "A fit to 40 s of the robot" in text and "\x1b" not in text
        assert "it reached 100% of its goals, and version 0 reached 60%." in text
        assert "It was taken, because a later fit confirmed its model of the robot." in text
    assert "&lt;b&gt;late" in page and "<b>late" not in page
