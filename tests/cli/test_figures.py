"""One run has one count: in the console, the report, the versions and the learner."""

import json
from collections import Counter
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from alight.core.outcomes import Counts
from alight.core.status import read_status
from alight.flight.piloting import fly
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.recording.inspection import describe_recording
from alight.recording.steps import step_messages
from alight_cli.console.metrics import RollingMetrics
from alight_cli.report.summary import summarise_recording
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.settings import Recipe
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.runtime.versions import Versions
from flying import Swarm
from support import ROOT, Drive, record, record_drive, room

SAMPLES = ROOT / "tests" / "samples"
FENCE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])


def counts_in(sums):
    return Counts(*(sums[name] for name in Counts._fields))


def learned_from(folder, task):
    with closing(Experience(folder, Recipe(), task)) as experience:
        experience.read(10**6)
        return counts_in(experience.counts)


def the_count(folder, store, task, moments):
    """That on which all agree. The console misses two statuses in three."""
    store.keep_up()
    tally = RollingMetrics()
    for each in [*moments[::3], moments[-1]]:
        tally.hear(each.time, read_status(json.loads(json.dumps(each.decision.status()))))
    count, (version,) = counts_in(summarise_recording(folder).totals), Versions(folder).describe()
    assert counts_in(tally.totals) == learned_from(folder, task) == count
    assert (version["goals"], version["unassisted"]) == count[:2]
    assert describe_recording(folder)["takeovers"] == count.takeovers
    return count


class Meddler:
    """Says one thing during each of the first goals, and then lets the robot carry on."""

    def __init__(self, pilot, *sayings):
        self._pilot, self._sayings = pilot, dict(enumerate(sayings, 1))
        self._steps = Counter()

    def react(self, truth, status):
        number = status["goal_number"]
        self._steps[number] += 1
        if self._steps[number] == 5:
            return OperatorInput(**self._sayings.get(number, {}))
        if self._steps[number] == 7:
            return OperatorInput(estop=False)
        if self._steps[number] == 9:
            self._pilot.start()
        return OperatorInput()


def test_marks_an_emergency_stop_and_a_takeover_count_alike_everywhere(tmp_path, jackal):
    store, by_hand = PromotionStore(tmp_path, load_policy("nav-jackal")), {"teleop": Command(0.1)}
    drive = Drive(room(), jackal, picks_goals=True, practice=store.practice)
    sayings = {"mark": "failure"}, {"mark": "collision"}, {}, {"estop": True}, by_hand
    operator = Meddler(drive.pilot, *sayings, by_hand | {"mark": "repositioning"})
    moments = drive.run(50, operator, until_event=False)
    record_drive(tmp_path, jackal, moments)
    reached = sum(each.decision.event == "reached" for each in moments)
    assert reached > 6
    assert the_count(tmp_path, store, drive.pilot.task, moments) == (
        reached - 1,
        reached - 5,
        1,
        1,
    )


@pytest.mark.parametrize(
    ("start", "ceiling"),
    [((2, 0, 1), 3), ((0.98, 0, 1), 3), ((0.5, 0.5, 2.2), 1.5)],
    ids=["beyond", "at", "above"],
)
def test_a_drone_at_its_geofence_has_not_collided(tmp_path, crazyflie, start, ceiling):
    store = PromotionStore(tmp_path, load_policy("swarm-velocity"), 2)
    options = {"picks_goals": True, "practice": store.practice}
    swarm = Swarm("swarm-velocity", [start, (-0.5, 0, 1)], **options)
    swarm.pilot.use_fence(FENCE, ceiling)
    moments = list(islice(fly(swarm.simulator, swarm.pilot), 125))
    steps = [(each.time, list(step_messages(*each[:-1]))) for each in moments]
    record(tmp_path, crazyflie, swarm.pilot.task, steps)
    count = the_count(tmp_path, store, swarm.pilot.task, moments)
    assert count.goals > 0 == count.collisions


def test_a_versions_count_outlasts_its_record_and_a_restart(tmp_path):
    policy = load_policy("nav-jackal")
    for _ in range(2):
        store = PromotionStore(tmp_path, policy)
        for goal in range(40):
            store.practice.promotion.report(policy, goal >= 5)
        store.keep_up()
    (version,) = Versions(tmp_path).describe()
    assert (version["goals"], version["unassisted"]) == (80, 70)


@pytest.mark.parametrize(
    ("name", "seconds", "count"), [("nav", 0.4, (2, 0, 0, 1)), ("swarm", 0.12, (0, 0, 0, 0))]
)
def test_recordings_without_counts_are_judged_by_the_same_rules(name, seconds, count):
    """One goal of `nav` is taken over, and the other has an emergency stop."""
    folder, policy = SAMPLES / "recording/1" / name, load_policy(SAMPLES / f"policy/1/{name}.onnx")
    summary = summarise_recording(folder)
    assert summary.seconds == pytest.approx(seconds)
    task = policy.task_on(policy.metadata.robot)
    assert counts_in(summary.totals) == learned_from(folder, task) == count


def test_versions_that_were_kept_without_totals_give_their_records():
    rows = Versions(SAMPLES / "fine-tuning/1").describe()
    assert [(row["goals"], row["unassisted"]) for row in rows] == [(2, 1), (3, 3)]
