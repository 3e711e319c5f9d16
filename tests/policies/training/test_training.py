import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from alight.errors import AlightError
from alight.tasks.learning import PpoSettings
from alight.util.files import partial_name
from alight_policies.checkpoint import load_checkpoint, save_checkpoint
from alight_policies.runtime.policy import load_policy
from alight_policies.training.ppo import advantages
from alight_policies.training.run import train
from alight_policies.training.run_folder import interrupted_run
from alight_policies.training.settings import TrainingRun
from alight_sim.nav.environment import NavEnvironment
from support import ROOT, Interrupting

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


class InterruptedEnvironment(Interrupting, NavEnvironment):
    pass


def small_run(robot, steps, robots=32):
    ppo = PpoSettings(n_envs=robots, num_mini_batches=4)
    return TrainingRun(task="nav", robot=robot, steps=steps, ppo=ppo, checkpoint_seconds=0)


def test_advantages_stop_at_an_end_and_bootstrap_through_a_timeout():
    rewards, values = np.ones((2, 3)), np.full((3, 3), 4.0)
    terminated, truncated = np.zeros((2, 2, 3))
    terminated[0, 1] = truncated[0, 2] = 1
    settings = PpoSettings(gamma=0.5, gae_lambda=1.0)
    returns = advantages(rewards, values, terminated, truncated, settings)[0] + 4
    assert returns.tolist() == [1 + 0.5 + 0.25 * 4, 1, 1 + 0.5 * 4]


def test_a_resumed_run_ends_in_the_very_same_file(tmp_path, jackal):
    run = small_run(jackal, 8 * 1024)
    train(run, NavEnvironment, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(run, InterruptedEnvironment, tmp_path / "parts")
    assert load_policy(tmp_path / "parts/policy.onnx").metadata.lineage[0].steps == 3 * 1024
    with pytest.raises(AlightError, match="already holds a run"):
        train(run, NavEnvironment, tmp_path / "parts")
    train(interrupted_run(tmp_path / "parts"), NavEnvironment, tmp_path / "parts", resume=True)
    whole, parts = ((tmp_path / name / "policy.onnx").read_bytes() for name in ("whole", "parts"))
    assert whole == parts


def test_it_learns_and_logs_it(tmp_path, jackal):
    run = small_run(jackal, 600_000, robots=128).model_copy(update={"checkpoint_seconds": 60})
    result = train(run, NavEnvironment, tmp_path)
    log = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    success, level = (
        np.array([each.value for each in log.Scalars(name)]) for name in ("success", "level")
    )
    assert success[3] < 0.3
    assert result["training_success"] > 0.7
    assert level[-1] > level[0]


@needs_gpu
def test_it_trains_on_a_gpu(tmp_path, jackal):
    assert train(small_run(jackal, 2048), NavEnvironment, tmp_path, "cuda")["steps"] == 2048


@needs_gpu
def test_a_run_from_a_gpu_is_resumed_exactly_there_and_also_on_the_cpu(tmp_path, jackal):
    run = small_run(jackal, 8 * 1024)
    train(run, NavEnvironment, tmp_path / "whole", "cuda")
    for device in ("cuda", "cpu"):
        with pytest.raises(KeyboardInterrupt):
            train(run, InterruptedEnvironment, tmp_path / device, "cuda")
        figures = train(run, NavEnvironment, tmp_path / device, device, resume=True)
        assert figures["steps"] == run.steps
    whole, parts = ((tmp_path / name / "policy.onnx").read_bytes() for name in ("whole", "cuda"))
    assert whole == parts


def test_a_disk_that_fills_keeps_the_last_checkpoint(tmp_path, jackal):
    class Filling(NavEnvironment):
        def step(self, actions):
            partial = partial_name(tmp_path / "checkpoint.npz")
            if (tmp_path / "policy.onnx").exists() and not partial.is_symlink():
                partial.symlink_to("/dev/full")
            return super().step(actions)

    run = small_run(jackal, 2048)
    with pytest.raises(AlightError, match=r"checkpoint\.npz: No space .* add --resume"):
        train(run, Filling, tmp_path)
    (tmp_path / "policy.onnx").write_bytes(load_policy("nav-jackal").content)
    with pytest.raises(AlightError, match=r"policy\.onnx already exists"):
        train(run, NavEnvironment, tmp_path, resume=True)
    assert train(run, NavEnvironment, tmp_path, resume=True, force=True)["steps"] == 2048


def test_a_checkpoint_of_format_1_is_resumed(tmp_path):
    document, arrays = load_checkpoint(ROOT / "tests/samples/checkpoint/1/checkpoint.npz")
    old, document["progress"], document["run"]["steps"] = document["run"]["ppo"], 0.5, 512
    save_checkpoint(tmp_path / "checkpoint.npz", document, arrays)
    run = interrupted_run(tmp_path)
    assert (run.ppo.n_envs, run.ppo.gae_lambda) == (old["robots"], old["trace_decay"])
    assert train(run, NavEnvironment, tmp_path, resume=True)["steps"] == 512
    weights = load_checkpoint(tmp_path / "checkpoint.npz")[1]["weights"]
    assert 0 < np.abs(weights - arrays["weights"]).max() < 0.1
