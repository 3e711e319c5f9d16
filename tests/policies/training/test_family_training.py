"""Training and fine-tuning by what a family declares, tried on examples/reacher."""

import json
from contextlib import closing
from itertools import islice

import numpy as np
import onnx
import pytest

from alight.core.family import family_of
from alight.errors import AlightError
from alight.loop import run
from alight.piloting import OperatorInput
from alight.plant import PlantSetup
from alight.readings import Command
from alight.recording.steps import step_messages
from alight.tasks.task import Input, make_task, robot_for_task
from alight_policies.adaptation import Estimator
from alight_policies.export import first_policy
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.networks import make_actor
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore
from alight_policies.training.planning import plan_run
from support import ROOT, alight, figures, record

pytestmark = pytest.mark.usefixtures("with_reacher")


def untrained_policy():
    task = make_task("reach", robot := robot_for_task("reach"))
    size = sum(each.size for each in task.inputs)
    seen = np.random.default_rng(0).normal(size=(4, size)).astype(np.float32)
    actor = make_actor(task.inputs, [8, 2], 0, attends=False)
    return first_policy(actor, task, robot, seen, seen[:2], Stage(method="ppo", steps=0))


@pytest.mark.parametrize(
    ("kind", "perturbations", "gain"),
    [("vector", 0, 1.0), ("ring", 3, 0.2), ("set", 1, 0.2), ("image", 0, 0.2)],
)
def test_twelve_values_are_a_scan_only_if_the_task_says_so(monkeypatch, kind, perturbations, gain):
    angles = Input(name="angles", size=12, unit="rad", frame="joint", meaning="", kind=kind)
    speeds = Input(name="speeds", size=2, unit="rad/s", frame="joint", meaning="")
    monkeypatch.setattr("alight_reacher.task.ReachTask.inputs", (angles, speeds))
    trainer = ResidualTrainer(policy := untrained_policy(), Recipe(capacity=10), 0)
    assert trainer.replay.perturbed.size == 2 * perturbations
    assert trainer.replay.normaliser.gain.tolist() == pytest.approx([gain] * 12 + [1, 1])
    assert trainer.agent.averaged.linear_mask[:12].tolist() == [kind == "vector"] * 12
    columns = Estimator(policy.metadata.inputs, ["lag"], 10, 1).columns
    assert len(columns) == (14 if kind == "vector" else 2)
    assert trainer.export(policy).metadata.inputs[0].kind == kind


def test_kinds_come_from_the_task_and_are_never_written():
    nav, swarm = (load_policy(ROOT / f"tests/samples/policy/1/{x}.onnx") for x in ("nav", "swarm"))
    assert [each.kind for each in nav.metadata.inputs] == ["ring"] + ["vector"] * 5
    assert [each.kind for each in swarm.metadata.inputs] == ["vector"] * 8 + ["set"] * 2
    tuned = ResidualTrainer(nav, Recipe(capacity=10), 0).export(nav)
    document = json.loads(onnx.load_from_string(tuned.content).metadata_props[0].value)
    assert document["format"] == 1
    assert not any("kind" in each for each in document["inputs"])


def test_a_task_is_traced_to_its_family():
    assert [robot_for_task(x).name for x in ("nav", "swarm", "reach")] == [
        "turtlebot3",
        "crazyflie",
        "reacher",
    ]
    with pytest.raises(AlightError, match="reach needs a reacher robot"):
        robot_for_task("reach", "jackal")


def test_a_familys_options_reach_their_parts_of_the_run(crazyflie):
    typed = {"action": "rotor", "encoder": "deep_sets", "replay": False}
    planned = plan_run("swarm", crazyflie, typed, None)
    assert (planned.task_settings, planned.environment) == ({"action": "rotor"}, {"replay": False})
    assert (planned.network.encoder, planned.ppo.gae_lambda) == ("deep_sets", 0.92)
    assert planned.command == (
        "alight train swarm --robot crazyflie --action rotor --encoder deep_sets --no-replay "
        "--minutes 10 --seed 0"
    )
    parent = load_policy("swarm-rotor")
    assert plan_run("swarm", crazyflie, {}, parent).ppo.gamma == planned.ppo.gamma
    with pytest.raises(AlightError, match="another --action"):
        plan_run("swarm", crazyflie, {"action": "velocity"}, parent)


@pytest.mark.parametrize("option", ["--world rooms", "--action rotor", "--no-replay"])
def test_the_options_of_other_families_are_refused(option):
    result = alight("train", "reach", *option.split())
    assert result.returncode == 2 and "task. Leave it out" in result.stderr


@pytest.mark.thorough
def test_it_is_trained_with_the_defaults(tmp_path):
    printed = figures("train", "reach", "--steps", 500_000, "--out", tmp_path)
    assert printed["training_success"] > 0.9
    assert load_policy(printed["policy"]).metadata.robot.name == "reacher"


@pytest.mark.thorough
def test_a_model_is_imported_for_it(tmp_path):
    model = onnx.load_from_string((original := untrained_policy()).content)
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "theirs.onnx")
    figures("import", "theirs.onnx", "--task", "reach", "--robot", "reacher", cwd=tmp_path)
    seen = np.ones((1, 6), np.float32)
    assert load_policy(tmp_path / "policy.onnx").act(seen) == pytest.approx(original.act(seen))


def turns_the_shoulder(now, truth, status):
    is_on = now % 2 < 0.5
    return {0: OperatorInput(teleop=Command(turn=0.9)) if is_on else OperatorInput(release=True)}


@pytest.mark.thorough
def test_its_recording_is_learned_from_online_and_offline(tmp_path):
    base, folder = untrained_policy(), tmp_path / "recording"
    robot, store = base.metadata.robot, PromotionStore(folder, base)
    pilot = Pilot(PilotSetup(base, robot, picks_goals=True, practice=store.practice))
    pilot.start()
    simulator = family_of(robot).simulator("fast")(PlantSetup(robot))
    moments = list(islice(run(simulator, pilot, turns_the_shoulder), 400))
    record(folder, robot, pilot.task, ((x.time, step_messages(*x[:-1])) for x in moments))

    hurry = Recipe(warm_up_seconds=1, critic_only_updates=20, updates_per_version=300)
    with closing(Learner(folder, hurry)) as learner:
        assert not all(learner.work(1.0) for _ in range(200))
    assert learner.status()["takeovers"] >= 15
    path = store.practice.promotion.incumbent.source
    options = "--recipe", "hg-dagger", "--updates", 300, "--out", tmp_path / "tuned"
    offline = load_policy(figures("finetune", path, "--from", folder, *options)["policy"])
    corrected = [x.decision for x in moments if x.decision.statuses[0].driver == "operator"]
    seen = np.vstack([each.observations for each in corrected if each.observations is not None])
    for tuned in learner.latest, offline:
        assert (tuned.act(seen) - base.act(seen))[:, 0].mean() > 0.1
