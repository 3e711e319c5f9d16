"""A training run: its length, progress, logs, checkpoints and policy file."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

from alight.environment import BatchEnvironment, Revealing
from alight.errors import AlightError
from alight.files import make_folder, write_whole
from alight.geometry import Array
from alight.progress import progress_bar
from alight.robots import Robot, of_family
from alight.settings import validate
from alight.tasks.task import make_task
from alight.worlds.patches import worlds_to_train_in
from alight_policies.checkpoint import load_checkpoint, save_checkpoint
from alight_policies.export import first_policy
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.versions import POLICY_FILE
from alight_policies.training.adapting import Adapting
from alight_policies.training.ppo import Ppo
from alight_policies.training.settings import TrainingRun

CHECKPOINT_FILE = "checkpoint.npz"
_IMITATION_ROLLOUTS = 24

EnvironmentFactory = Callable[..., BatchEnvironment]


def interrupted_run(folder: Path) -> TrainingRun:
    """The run whose checkpoint lies in `folder`."""
    document, _ = load_checkpoint(folder / CHECKPOINT_FILE)
    return validate(TrainingRun, document.get("run"), f"checkpoint {folder / CHECKPOINT_FILE}")


def train(
    run: TrainingRun,
    make_environment: EnvironmentFactory,
    folder: Path,
    device: str = "cpu",
    resume: bool = False,
) -> dict[str, Any]:
    """Writes the policy, a checkpoint and TensorBoard logs into `folder`, and returns figures.

    Minutes count from this call, so they include generating worlds and compiling.
    """
    began = time.monotonic()
    torch_device, task = _check_device(device), make_task(run.task, run.robot, run.task_settings)
    if not resume and any((folder / name).exists() for name in (CHECKPOINT_FILE, POLICY_FILE)):
        raise AlightError(f"{folder} already holds a run. Choose another --out, or add --resume")
    lineage: tuple[Stage, ...] = (Stage(method="ppo", steps=0),)
    parent = None if run.parent is None or resume else load_policy(run.parent)
    if parent is not None:
        parent.check_layout(task)
        # Its speeds and its sight carry over, so the robot must be up to them.
        if misfits := task.misfits(run.robot):
            raise AlightError(
                f"policy {run.parent} cannot be trained on for {run.robot.name}: "
                f"{'; '.join(misfits)}. Leave --from out"
            )
        lineage = (*parent.metadata.lineage, Stage(method="ppo", steps=0, parent=parent.digest))
    options = run.environment | _own_worlds(run)
    make_folder(folder)
    environment = make_environment(task, run.robot, run.ppo.robots, run.seed, **options)
    adapting = Adapting(environment, task, run.seed) if run.adaptive else None
    inputs = adapting.inputs if adapting else task.inputs
    ppo = Ppo(adapting or environment, inputs, len(task.outputs), run.ppo, run.seed, torch_device)
    steps, progress, earlier_seconds = 0, 0.0, 0.0
    if resume:
        document, arrays = load_checkpoint(folder / CHECKPOINT_FILE)
        ppo.restore(arrays)
        if adapting:
            adapting.restore(arrays)
        steps, progress, earlier_seconds = (
            document[key] for key in ("steps", "progress", "seconds")
        )
        began = time.monotonic() - earlier_seconds
        lineage = tuple(
            validate(Stage, each, f"checkpoint in {folder}") for each in document["lineage"]
        )
    elif parent is not None:
        _take_over(ppo, environment, adapting, parent)

    def save() -> None:
        position = {"steps": steps, "progress": progress, "seconds": time.monotonic() - began}
        stages = (
            *lineage[:-1],
            lineage[-1].model_copy(update={"steps": steps, "command": run.command}),
        )
        document = {"run": run.model_dump(), "lineage": [each.model_dump() for each in stages]}
        arrays = ppo.state() | (adapting.weights() if adapting else {})
        save_checkpoint(folder / CHECKPOINT_FILE, document | position, arrays)
        observations = environment.current.observation
        estimator = adapting.estimator if adapting else None
        seen = observations, ppo.observed_range[:, -observations.shape[1] :]
        policy = first_policy(ppo.actor, task, run.robot, *seen, *stages, estimator=estimator)
        write_whole(folder / POLICY_FILE, policy.content)

    saved = last_update = time.monotonic()
    bar = progress_bar("training", 1.0, progress)
    with bar, SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1) as log:
        while progress < 1:
            figures = ppo.update(progress) | dict(environment.statistics())
            figures |= adapting.learn(progress) if adapting else {}
            steps, now = steps + ppo.steps_per_update, time.monotonic()
            if run.minutes is not None:
                # The rest of the schedule is spread over the time that is left.
                left = max(began + 60 * run.minutes - last_update, 1e-9)
                progress += (1 - progress) * min((now - last_update) / left, 1.0) + 1e-12
            elif run.steps is not None:
                progress = steps / run.steps
            last_update = now
            for name, value in figures.items():
                log.add_scalar(name, value, steps)
            bar.set_postfix_str(
                f"{steps / 1e6:.1f}M steps, success {figures['success']:.0%}", False
            )
            bar.update(min(progress, 1.0) - bar.n)
            if now - saved >= run.checkpoint_seconds:
                save()
                saved = now
    save()
    figures = {f"training_{name}": value for name, value in environment.statistics().items()}
    seconds = round(time.monotonic() - began, 1)
    return {"policy": str(folder / POLICY_FILE), "steps": steps, "seconds": seconds, **figures}


def _take_over(
    ppo: Ppo, environment: BatchEnvironment, adapting: Adapting | None, parent: Policy
) -> None:
    state = parent.first_state(len(environment.current.observation))
    hold = environment.hold if state.size and isinstance(environment, Revealing) else 1

    def teach() -> Array:
        step = environment.current
        state[step.terminated | step.truncated] = 0
        return [parent.act(step.observation, state) for _ in range(hold)][-1]

    if (level := environment.state().get("level")) is not None:
        level[...] = 1.0  # It has been through the curriculum.
    with progress_bar("imitating", _IMITATION_ROLLOUTS) as bar:
        for rollout in range(_IMITATION_ROLLOUTS):
            ppo.imitate(teach, rollout / _IMITATION_ROLLOUTS)
            if adapting:
                adapting.learn(0.0)
            bar.update()


def _own_worlds(run: TrainingRun) -> dict[str, Any]:
    if run.world is None:
        return {}
    robot, count = of_family(run.robot, Robot), max(run.ppo.robots // 4, 8)
    return {"worlds": worlds_to_train_in(run.world, robot, count, run.seed)}


def _check_device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0][:120]
        raise AlightError(f"device '{name}' cannot be used: {cause}. Use --device cpu") from error
    return torch.device(name)
