"""A training run, from its start or its checkpoint to its policy file."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from alight.errors import AlightError, require
from alight.tasks.task import Task, make_task
from alight.util.outputs import check_room
from alight.util.progress import progress_bar
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.versions import POLICY_FILE
from alight_policies.training import run_folder
from alight_policies.training.process_group import ProcessGroup
from alight_policies.training.settings import TrainingRun
from alight_policies.training.tensorboard_writer import TensorBoardWriter
from alight_policies.training.worker import EnvironmentFactory, Worker


def train(
    run: TrainingRun,
    make_environment: EnvironmentFactory,
    folder: Path,
    device: str = "cpu",
    resume: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Writes the policy, a checkpoint and TensorBoard logs into `folder`, and returns figures.

    Minutes count from this call, so they include generating worlds and compiling.
    """
    began, task = time.monotonic(), make_task(run.task, run.robot, run.task_settings)
    _check_tools(device)
    with ProcessGroup() as group, ExitStack() as stack:
        checkpoint = run_folder.find_checkpoint(run, folder, resume, force, group)
        parent = None if checkpoint else _parent_of(run, task)
        writes = run_folder.claim(folder, group, stack)
        worker = Worker(run, task, make_environment, device, group, checkpoint)
        if writes:
            check_room(folder / run_folder.CHECKPOINT_FILE, worker.checkpoint_bytes)
        if parent is not None:
            worker.distil_from(parent)
        began -= checkpoint.document["seconds"] if checkpoint else 0.0
        if writes:
            stack.enter_context(run_folder.explaining_a_full_disk(folder))
            writer = TensorBoardWriter(folder / "tensorboard", worker.steps)
        bar = stack.enter_context(progress_bar("training", 1.0, min(worker.progress, 1.0)))
        saved, figures = time.monotonic(), dict(worker.environment.statistics())
        while worker.progress < 1:
            figures = worker.update(began)
            news = f"{worker.steps / 1e6:.1f}M steps, success {figures['success']:.0%}"
            bar.set_postfix_str(news, refresh=False)
            bar.update(min(worker.progress, 1.0) - bar.n)
            if not writes:
                continue
            writer.add(worker.steps, figures)
            if worker.progress < 1 and time.monotonic() - saved >= run.checkpoint_seconds:
                worker.save(folder, time.monotonic() - began)
                saved = time.monotonic()
        if writes:
            worker.save(folder, time.monotonic() - began)
    figures = {f"training_{name}": figures[name] for name in worker.environment.statistics()}
    policy, seconds = str(folder / POLICY_FILE), round(time.monotonic() - began, 1)
    return {"policy": policy, "steps": worker.steps, "seconds": seconds, **figures}


def _check_tools(device: str) -> None:
    require("torch", "onnx")
    if device != "cpu":
        from alight_policies.training.autograd import check_device

        check_device(device)


def _parent_of(run: TrainingRun, task: Task) -> Policy | None:
    if run.parent is None:
        return None
    parent = load_policy(run.parent)
    parent.check_layout(task)
    # Its speeds and its sight carry over, so the robot must be up to them.
    if misfits := task.misfits(run.robot):
        raise AlightError(
            f"policy {run.parent} cannot be trained on for {run.robot.name}: "
            f"{'; '.join(misfits)}. Leave --from out"
        )
    return parent
