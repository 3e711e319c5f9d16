import shutil
from contextlib import closing

import numpy as np
import pytest

from alight import messages
from alight.errors import AlightError
from alight.piloting import OperatorInput
from alight.readings import Command
from alight.recording import cdr
from alight.recording.mcap_file import Entry
from alight.recording.reader import RecordedStep
from alight.recording.recorder import Recorder
from alight.recording.steps import ground_step
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import Box
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.settings import Recipe
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.updates import UpdateWatcher, version_path
from alight_sim.scripted_operator import ScriptedOperator
from support import Drive, readings_at, room

QUICK = Recipe(warm_up_steps=100, critic_only_updates=100, updates_per_version=400, actor_rate=1e-3)
HALVING = Recipe(discount_per_second=0.5**10, headway_reward=0)


def step(tick, driver="policy", acts=True, speed=0.2, mark=None, **status):
    """Its observation is filled with its tick."""
    fields = {
        "odom": (messages.READING_TYPES["odom"], messages.odometry_fields(readings_at(0).odom))
    }
    fields["odom"][1]["twist"]["twist"]["linear"]["x"] = speed
    if "event" not in status:
        fields["observation"] = messages.FLOATS, {"data": np.full(84, tick)}
        if acts:
            fields["action"] = messages.FLOATS, {"data": np.zeros(2)}
    if mark:
        fields["mark"] = messages.STRING, {"data": mark}
    entries = {
        topic: Entry(topic, name, 0, cdr.serialise(name, each))
        for topic, (name, each) in fields.items()
    }
    usual = {
        "goal_number": 1,
        "event": None,
        "clearance": 0.5,
        "command": (0.2, 0),
        "pose_jumped": False,
    }
    return RecordedStep(0, tick / 10, usual | status | {"driver": driver}, entries)


def transitions(*steps):
    """Tick, reward, the following tick or None, and whether a person drove."""
    experience = Experience(HALVING, NavTask(load_robot("turtlebot3")))
    return [
        (
            each.observation[0],
            pytest.approx(each.reward),
            each.following[0] if each.discount else None,
            each.is_human,
        )
        for one in steps
        for each in experience.add(one)
    ]


def test_returns_span_three_steps_and_end_at_the_goal():
    steps = [*map(step, range(4)), step(4, "stopped", event="reached")]
    assert transitions(*steps) == [
        (0, 0, 3, False),
        (1, 0.25, None, False),
        (2, 0.5, None, False),
        (3, 1, None, False),
    ]


def test_a_takeover_costs_the_policy_and_cuts_its_return():
    steps = step(0), step(1), step(2, "operator"), step(3, "operator", acts=False), step(4)
    assert transitions(*steps) == [(0, -0.25, 2, False), (1, -0.5, 2, False), (2, 0, 3, True)]


def test_no_return_spans_a_gap_or_a_new_goal():
    assert transitions(step(0), step(1), step(9)) == [(0, 0, 1, False)]
    assert transitions(step(0), step(1), step(2, goal_number=2)) == [(0, 0, 1, False)]


@pytest.mark.parametrize("sign", [{"clearance": 0}, {"mark": "collision"}])
def test_a_collision_is_inferred_without_a_bumper(sign):
    assert transitions(step(0), step(1, **sign)) == [(0, -1, None, False)]


def test_a_jump_of_the_pose_onto_the_goal_earns_nothing():
    assert transitions(step(0), step(1, "stopped", event="reached", pose_jumped=True)) == []


def test_a_stall_is_one_collision():
    rewards = [each[1] for each in transitions(*(step(tick, speed=0.0) for tick in range(30)))]
    assert rewards.count(-1) == 1


class VeersLeft:
    """Corrects the policy half of the time, always in the same way."""

    def __init__(self):
        self.count = 0

    def react(self, truth, status):
        self.count += 1
        if self.count % 20 < 10:
            return OperatorInput(teleop=Command(0.1, 1.0))
        return OperatorInput(release=True)


def learn(policy, folder, recipe=QUICK):
    with closing(Learner(policy, folder, recipe)) as learner:
        while learner.work(1.0):
            pass
    return learner


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, turtlebot):
    folder = tmp_path_factory.mktemp("recording")
    drive = Drive(room(), turtlebot, picks_goals=True, exploration=0.1)
    moments = drive.run(80, VeersLeft(), until_event=False)
    with closing(Recorder(folder, turtlebot, NavTask(turtlebot))) as recorder:
        for moment in moments:
            recorder.record(moment.time, ground_step(*moment[:-1]))
    return folder, drive.policy, learn(drive.policy, folder), moments


def test_corrections_pull_the_policy_their_way(tuned):
    _, base, learner, moments = tuned
    human = [each.decision for each in moments if each.decision.driver == "operator"]
    human = [each for each in human if each.action is not None]
    seen, done = np.array([each.observation for each in human]), human[0].action
    errors = [np.abs(policy.act(seen) - done).mean() for policy in (base, learner.latest)]
    assert errors[1] < 0.7 * errors[0]
    assert np.abs(learner.latest.act(seen) - base.act(seen)).max() <= QUICK.residual_scale + 1e-6


def test_versions_keep_their_lineage_and_can_be_tuned_again(tuned, tmp_path):
    folder, base, learner, _ = tuned
    first, second = (load_policy(version_path(folder, version)) for version in (1, 2))
    assert [stage.parent for stage in second.metadata.lineage] == [None, base.digest, first.digest]
    shutil.copy(folder / "part_0.mcap", tmp_path)
    again = learn(learner.latest, tmp_path, QUICK.model_copy(update={"updates_per_step": 0.7}))
    assert again.latest.version == learner.latest.version + 1


def test_a_restarted_learner_carries_on(tuned):
    folder, base, learner, _ = tuned
    assert learn(base, folder).status() == learner.status()
    with pytest.raises(AlightError, match="fine-tuning of another policy"):
        Learner(learner.latest, folder)


def test_the_pilot_takes_up_a_version_between_goals(tuned, turtlebot):
    folder, base, learner, _ = tuned
    drive = Drive(room(), turtlebot, picks_goals=True)
    drive.run(1)
    drive.pilot.offer(UpdateWatcher(folder, base).poll())
    assert {moment.decision.policy_version for moment in drive.run(60)} == {0}
    assert drive.run(0.1)[0].decision.policy_version == learner.latest.version


def test_an_update_of_another_policy_is_refused(tuned):
    with pytest.raises(AlightError, match="not fine-tuned from nav-jackal"):
        UpdateWatcher(tuned[0], load_policy("nav-jackal")).poll()


def test_the_scripted_operator_saves_a_robot_from_what_it_cannot_see(turtlebot):
    world = room(Box(1, 0, 0, 0.1, 0.8, 0, 0.1))  # Below the lidar.
    touched = {}
    for operator in (None, ScriptedOperator(world, turtlebot)):
        drive = Drive(world, turtlebot)
        drive.pilot.go_to(np.array([2.0, 0.0]), "map")
        moments = drive.run(60, operator)
        touched[bool(operator)] = any(moment.truth.touched for moment in moments)
    assert touched == {False: True, True: False}
    assert moments[-1].decision.event == "reached"
    assert {"policy", "operator"} <= {moment.decision.driver for moment in moments}
