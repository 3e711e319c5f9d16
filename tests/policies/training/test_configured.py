"""Training by a settings file, on examples/reacher, whose environment needs no compiling."""

import json
import sys
from typing import get_args

import numba
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from torch import nn

from alight.errors import AlightError
from alight.tasks.config import TaskConfig, read_config
from alight.tasks.learning import Activation, NetworkSettings
from alight.tasks.task import make_task, robot_for_task
from alight_cli.main import alight
from alight_policies.checkpoint import load_checkpoint
from alight_policies.export import first_policy
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.networks import make_actor
from alight_policies.own_actor import make_own_actor
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import load_policy
from alight_policies.training.planning import plan_run
from alight_policies.training.run import train
from alight_policies.training.run_folder import CHECKPOINT_FILE
from support import Interrupting

pytestmark = pytest.mark.usefixtures("with_reacher")
SMALL = {"n_envs": 16, "n_steps": 16, "num_mini_batches": 2}
SEEN = np.random.default_rng(0).normal(size=(5, 6)).astype(np.float32) / 10


class Net(nn.Module):
    """It has all that could go astray: a buffer that no seed repeats, frozen and unused weights,
    dropout, a batch's statistics, and work in place."""

    def __init__(self, inputs, outputs, width=8, fault=""):
        super().__init__()
        size, self.fault = sum(inputs.values()), fault
        self.register_buffer(
            "gain", torch.tensor(np.random.default_rng().uniform(1, 2, size)).float()
        )
        self.unused, self.frozen = nn.Linear(1, 1), nn.Linear(size, size).requires_grad_(False)
        layers = nn.Linear(size, width), nn.BatchNorm1d(width), nn.Dropout(), nn.ELU()
        self.layers = nn.Sequential(*layers, nn.Linear(width, outputs))

    def forward(self, seen):
        means = self.layers(self.frozen(seen.mul_(self.gain)))
        return FAULTS[self.fault][0](means) if self.fault else means


FAULTS = {
    "narrow": (lambda x: x[:, :1], r"gives a torch.float32 \(1, 1\). It must map float32 \(1, 6\)"),
    "squeezed": (lambda x: x.squeeze(), r"gives a torch.float32 \(2,\)"),
    "pair": (lambda x: (x, x), "gives a tuple"),
    "broken": (lambda x: x @ x, "fails on a batch of 1: mat1"),
    "detached": (lambda x: x.detach(), "cannot learn"),
    "rooted": (lambda x: (x - 9).sqrt(), "not finite"),
    "mixing": (lambda x: x - x.mean(0), "gives other actions"),
    "random": (lambda x: x + torch.randn_like(x), "gives other actions"),
    "fixed_batch": (lambda x: torch.stack(list(x)), "does not run as an ONNX file"),
    "exotic": (lambda x: x.digamma(), "cannot be exported.*digamma"),
}
OWN = {"module": f"{__name__}:Net", "options": {"width": 12}}


@pytest.fixture(autouse=True)
def _one_thread():
    """With networks this small, a second one only waits, above all on a busy machine."""
    usual = torch.get_num_threads(), numba.get_num_threads()
    torch.set_num_threads(1), numba.set_num_threads(1)
    yield
    torch.set_num_threads(usual[0]), numba.set_num_threads(usual[1])


def trained(folder, network=None, ppo=None, steps=1024, parent=None, environment=None, **options):
    config = TaskConfig(folder / "a.yaml", "reach", {}, network or {}, SMALL | (ppo or {}))
    run = plan_run("reach", robot_for_task("reach"), {}, parent, config, steps=steps)
    run = run.model_copy(
        update={"checkpoint_seconds": 60 * (not environment), "imitation_rollouts": 4}
    )
    train(run, environment or run.training.environment(run, "cpu"), folder, **options)
    return load_policy(folder / "policy.onnx")


def command(*arguments):
    return CliRunner().invoke(alight, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_policy_stores_its_file_and_that_file_trains_it_again(tmp_path):
    (file := tmp_path / "a.yaml").write_text(f"task: reach\nnetwork: {{hidden: [9]}}\nppo: {SMALL}")
    command("train", "--config", file, "--steps", 512, "--out", tmp_path / "first")
    first = tmp_path / "first/policy.onnx"
    assert "hidden 9, critic_hidden 64, 64" in command("inspect", first)
    assert json.loads(command("inspect", first, "--json"))["ppo"]["n_envs"] == 16
    file.write_text(command("config", first))
    command("train", "--config", file, "--steps", 512, "--out", tmp_path / "again")
    assert (tmp_path / "again/policy.onnx").read_bytes() == first.read_bytes()
    assert "512" in command("train", "--resume", "--config", file, "--out", first.parent)
    robot = robot_for_task("reach")
    assert plan_run("reach", robot, {}, load_policy(first), read_config(None)).network.hidden == (
        9,
    )


def test_every_setting_of_ppo_changes_the_policy(tmp_path):
    changes = {"n_envs": 8, "n_steps": 8, "n_epochs": 1, "num_mini_batches": 3, "gamma": 0.5}
    changes |= {"learning_rate": 0.03, "schedule": "fixed", "gae_lambda": 0.5, "clip_range": 1e-3}
    changes |= {"max_grad_norm": 1e-3, "init_noise_std": 1, "final_noise_std": 1, "ent_coef": 0}
    changes |= {"bounds_loss_coef": 9}
    base = {"learning_rate": 0.05}  # Its means then overshoot.
    usual = trained(tmp_path / "usual", ppo=base)
    assert changes.keys() == usual.metadata.ppo.keys()
    for key, value in changes.items():
        changed = trained(tmp_path / key, ppo=base | {key: value})
        assert (changed.act(SEEN) != usual.act(SEEN)).any(), key


def test_entropy_keeps_a_learned_noise_up(tmp_path):
    noises = []
    for ent_coef in (0.0, 0.5):
        trained(folder := tmp_path / str(ent_coef), ppo={"ent_coef": ent_coef}, steps=4096)
        noises.append(np.exp(load_checkpoint(folder / CHECKPOINT_FILE)[1]["log_noise"][0]))
    assert noises[1] > 0.53 > noises[0]


@pytest.mark.parametrize(
    ("network", "ppo", "cause"),
    [
        (OWN | {"options": {"width": 600_000}}, {}, "over 5,000,000 weights"),
        (OWN | {"options": {"width": 100_000}}, {"n_steps": 9000, "n_epochs": 90}, "take minutes"),
    ],
)
def test_too_much_is_refused_at_once(tmp_path, network, ppo, cause):
    with pytest.raises(AlightError, match=cause):
        trained(tmp_path, network, ppo)


@pytest.mark.parametrize("activation", get_args(Activation))
def test_each_activation_is_exported(activation):
    task = make_task("reach", robot := robot_for_task("reach"))
    actor = make_actor(task.inputs, [8, 2], 0, False, activation)
    actor[-1].weight.data *= 30
    policy = first_policy(actor, task, robot, SEEN, SEEN[:2], Stage(method="ppo", steps=0))
    assert policy.act(SEEN[:1])[0] == pytest.approx(policy.metadata.samples[0].action, abs=1e-6)


@pytest.mark.parametrize("network", [{"activation": "tanh"}, OWN])
def test_what_the_kernels_lack_is_trained_and_resumed_exactly(tmp_path, network):
    from alight_reacher.task import ReachEnvironment

    class Repeatable(ReachEnvironment):
        def step(self, actions):
            self._random = np.random.default_rng(0)
            return super().step(actions)

        def state(self):
            return {**super().state(), **self.current._asdict()}

    class Interrupted(Interrupting, Repeatable):
        steps_left = 40

    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "a", network, environment=Interrupted)
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / CHECKPOINT_FILE).write_bytes((tmp_path / "a" / CHECKPOINT_FILE).read_bytes())
    early = load_policy(tmp_path / "a/policy.onnx")
    one, other = (trained(tmp_path / x, network, environment=Repeatable, resume=True) for x in "ab")
    assert one.content == other.content
    assert 0 < np.abs(one.act(SEEN) - early.act(SEEN)).max() < 0.2
    assert one.act(SEEN)[3:4] == pytest.approx(one.act(SEEN[3:4]), abs=1e-6)


def test_a_modules_policy_goes_on_without_the_module(tmp_path, monkeypatch, caplog):
    parent = trained(tmp_path / "parent", OWN)
    assert parent.metadata.network["options"] == {"width": 12}
    kept = trained(tmp_path / "kept", OWN, steps=256, parent=parent)
    assert (kept.version, kept.metadata.network["module"]) == (1, OWN["module"])

    monkeypatch.setitem(sys.modules, __name__, None)
    parent = load_policy(parent.source)
    tuned = ResidualTrainer(parent, Recipe(capacity=10), 0).export(parent)
    assert tuned.act(SEEN) == pytest.approx(parent.act(SEEN), abs=1e-6)
    assert tuned.metadata.network == parent.metadata.network
    plain = trained(tmp_path / "plain", steps=256, parent=parent)
    assert "hidden" in plain.metadata.network and "name it under `network`" in caplog.text


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        *((OWN | {"options": {"fault": name}}, cause) for name, (_, cause) in FAULTS.items()),
        (OWN | {"options": {"widht": 1}}, "cannot be built.*widht"),
        ({"module": "absent.nets:Net"}, "cannot be imported: No module named 'absent'"),
        ({"module": "json:loads"}, "no subclass of torch.nn.Module"),
    ],
)
def test_a_faulty_module_is_refused_before_training(network, cause):
    inputs = make_task("reach", robot_for_task("reach")).inputs
    with pytest.raises(AlightError, match=cause):
        make_own_actor(NetworkSettings(**network), inputs, 2, 0)
