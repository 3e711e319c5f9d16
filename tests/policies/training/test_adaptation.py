"""Policies that infer the robot's dynamics, and so have a state."""

from contextlib import closing
from itertools import islice

import numpy as np
import onnx
import pytest
import torch

from alight.errors import AlightError
from alight.flight.piloting import fly
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.robots import load_robot
from alight.tasks.learning import PpoSettings
from alight.tasks.task import make_task
from alight_policies.adaptation import Estimator
from alight_policies.checkpoint import load_checkpoint, save_checkpoint
from alight_policies.export import first_policy
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.settings import recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.networks import Normaliser, perceptron
from alight_policies.onboard.network import Network
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.pilot import NavPilot, PilotOptions
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.swarm.pilot import SwarmPilot
from alight_policies.training.adapting import AdaptationWrapper
from alight_policies.training.run import train
from alight_policies.training.run_folder import CHECKPOINT_FILE, interrupted_run
from alight_policies.training.settings import TrainingRun
from alight_sim.nav.environment import NavEnvironment
from alight_sim.swarm.environment import SwarmEnvironment
from flying import hall, simulator_with
from support import Drive, Interrupting, altered, room


def untrained(name, robot, stride=1):
    """A policy whose actions depend strongly on its state, and the networks that it was made of."""
    torch.manual_seed(0)
    task = make_task(name, robot := load_robot(robot))
    estimator = Estimator(task.inputs, ["one", "other"], task.control_rate, stride)
    estimator.decoder[-1].weight.data *= 100
    size = sum(each.size for each in task.inputs)
    actor = perceptron([2 + size, 16, len(task.outputs)], 0.3)
    actor[0].weight.data[:, :2] *= 30
    seen = np.random.default_rng(0).uniform(0, 0.5, (60, size)).astype(np.float32)
    stage = Stage(method="ppo", steps=0)
    extremes = np.outer([-9, 9], np.ones(size))
    policy = first_policy(actor, task, robot, seen, extremes, stage, estimator=estimator)
    return policy, estimator, actor, seen


def test_the_file_at_its_rate_is_the_network_as_it_was_trained():
    """Training holds each action for two periods, and so sees every second observation."""
    policy, estimator, actor, seen = untrained("swarm", "crazyflie", stride=2)
    normalised = Normaliser(policy.metadata.inputs)(torch.from_numpy(seen))
    trained = estimator.at_every_frame()
    state, trained_state = policy.first_state(1), trained.first_state(1)
    for observation, row in zip(seen, normalised.split(1), strict=True):
        wanted = actor(torch.cat([trained.advance(row, trained_state), row], 1)).clamp(-1, 1)
        for _ in range(2):
            action = policy.act(observation[None], state)
        assert action == pytest.approx(wanted.detach().numpy(), abs=1e-4)
    assert np.abs(action - policy.act(seen[-1:])).max() > 0.01


def test_a_file_whose_state_is_broken_is_refused():
    model = onnx.load_from_string(untrained("nav", "jackal")[0].content)
    (node,) = (each for each in model.graph.node if "next_state" in each.output)
    node.CopyFrom(onnx.helper.make_node("Identity", ["state"], ["next_state"]))
    with pytest.raises(AlightError, match="does not reproduce its own samples"):
        Policy(model.SerializeToString(), "broken")


def test_it_is_not_exported_to_firmware():
    with pytest.raises(AlightError, match="has a state"):
        Network(untrained("swarm", "crazyflie")[0])


def driven(policy):
    drive = Drive(room(), policy.metadata.robot)
    drive.pilot = NavPilot(policy, policy.metadata.robot, PilotOptions(picks_goals=True))
    for _ in range(2):
        drive.pilot.start()
        moments = drive.run(3, until_event=False)
        drive.pilot.stop()
        for each in moments + drive.run(0.5, until_event=False):
            yield each.time, step_messages(*each[:-1])


def flown(policy):
    simulator = simulator_with("fast", [(0, 0, 0.046), (1, 1, 0.046)])
    pilot = SwarmPilot(policy, policy.metadata.robot, hall(), simulator.names, True)
    pilot.start()
    for each in islice(fly(simulator, pilot), 150):
        yield each.time, step_messages(*each[:-1])


@pytest.mark.parametrize(
    ("name", "robot", "steps"), [("nav", "jackal", driven), ("swarm", "crazyflie", flown)]
)
def test_the_learner_recalls_the_pilots_state_and_hands_it_on(tmp_path, name, robot, steps):
    policy, _, _, seen = untrained(name, robot)
    task, recipe = policy.task_on(policy.metadata.robot), recipe_for("residual")
    with closing(Recorder(tmp_path, policy.metadata.robot, task)) as recorder:
        for stamp, messages in steps(policy):
            recorder.record(stamp, messages)
    transitions = [
        x for batch in Experience(tmp_path, recipe, task, policy).read_all() for x in batch
    ]
    observations, actions = (np.array(x) for x in list(zip(*transitions, strict=True))[:2])
    trainer = ResidualTrainer(policy, recipe, 0, [tmp_path])
    recalled = trainer.replay.states_of(observations)[:, -len(task.outputs) :].numpy()
    assert len(actions) > 20
    assert recalled == pytest.approx(actions, abs=1e-4)
    assert np.abs(policy.act(observations[:, : seen.shape[1]].copy()) - actions).max() > 0.01
    version = trainer.export(policy)
    assert version.states_before(seen) == pytest.approx(policy.states_before(seen), abs=1e-5)


def test_it_learns_to_tell_a_delay(jackal):
    robot = altered(jackal, dynamics={"delay": 0.2}, randomise={"delay": 0.2})
    task, driver = make_task("nav", robot), load_policy("nav-jackal")
    inner = NavEnvironment(task, robot, 1024, 0, [room(half=5.0)] * 4)
    adapting, errors = AdaptationWrapper(inner, task, 0), []
    for rollout in range(20):
        for _ in range(32):
            adapting.step(driver.act(inner.current.observation))
        errors.append(adapting.learn(rollout / 30)["estimate_error/delay"])
    assert errors[-1] < errors[0] / 2


class InterruptedEnvironment(Interrupting, NavEnvironment):
    pass


def test_a_resumed_run_ends_in_the_very_same_file(tmp_path, jackal):
    ppo = PpoSettings(n_envs=32, num_mini_batches=4)
    run = TrainingRun(task="nav", robot=jackal, adaptive=True, steps=6 * 1024, ppo=ppo)
    run = run.model_copy(update={"checkpoint_seconds": 0})
    train(run, NavEnvironment, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(run, InterruptedEnvironment, tmp_path / "parts")
    train(interrupted_run(tmp_path / "parts"), NavEnvironment, tmp_path / "parts", resume=True)
    whole, parts = (load_policy(tmp_path / name / "policy.onnx") for name in ("whole", "parts"))
    assert whole.content == parts.content
    assert "--adaptive" in whole.metadata.lineage[0].command


def test_a_checkpoint_with_another_estimator_is_refused(tmp_path, jackal):
    ppo = PpoSettings(n_envs=32, num_mini_batches=4)
    run = TrainingRun(task="nav", robot=jackal, adaptive=True, steps=6 * 1024, ppo=ppo)
    with pytest.raises(KeyboardInterrupt):
        train(run.model_copy(update={"checkpoint_seconds": 0}), InterruptedEnvironment, tmp_path)
    document, arrays = load_checkpoint(tmp_path / CHECKPOINT_FILE)
    key = next(key for key in arrays if key.startswith("estimator/") and key.endswith("weight"))
    save_checkpoint(tmp_path / CHECKPOINT_FILE, document, arrays | {key: arrays[key][1:]})
    with pytest.raises(AlightError, match="does not fit this alight"):
        train(interrupted_run(tmp_path), NavEnvironment, tmp_path, resume=True)


@pytest.mark.parametrize("delay", [0.04, 0.44])
def test_a_swarm_trains_with_its_robots_radio_delay(delay):
    changes = {"radio": {"delay": delay}, "randomise": {"radio_delay": [1, 1]}}
    robot = altered(load_robot("crazyflie"), **changes)
    environment = SwarmEnvironment(make_task("swarm", robot), robot, 32, 0)
    arrived = []
    for _ in range(8):
        environment.step(np.tile(np.float32([0, 0, 0.2]), (32, 1)))
        arrived.append(np.median(environment.fleet.drones["setpoint"][0, 2]) > 0.1)
    assert arrived.index(True) == int(delay / 0.08)
