"""Bounds on settings taken together, so that no run exhausts memory or stalls in one update."""

from alight.errors import AlightError
from alight.tasks.learning import PpoSettings
from alight.tasks.task import Task
from alight_policies.training.settings import TrainingRun

_MOST_WEIGHTS = 5_000_000
_MOST_NUMBERS = 1 << 28  # In a rollout: 1 GiB.
_NUMBERS_BESIDE_AN_OBSERVATION, _COPIES_WHEN_ADAPTIVE = 64, 7
_MOST_PASSES, _MOST_DESCENTS = 1 << 25, 10_000
_MOST_PRODUCTS = 1e12  # Of weights and steps in an update: about two minutes of one core.
_LEAST_COSTLY_BATCH = 256  # A step of Adam costs about as much as so many samples.


def check_rollout(run: TrainingRun, task: Task, source: str) -> None:
    ppo, multiple = run.ppo, run.training.robots_in_a_row
    numbers = sum(each.size for each in task.inputs) + _NUMBERS_BESIDE_AN_OBSERVATION
    room = _MOST_NUMBERS // (numbers * (_COPIES_WHEN_ADAPTIVE if run.adaptive else 1))
    products = (
        ("n_envs * n_steps", ppo.rollout, room),
        ("num_mini_batches", ppo.num_mini_batches, ppo.rollout),
        ("n_envs * n_steps * n_epochs", ppo.rollout * ppo.n_epochs, _MOST_PASSES),
        ("n_epochs * num_mini_batches", ppo.n_epochs * ppo.num_mini_batches, _MOST_DESCENTS),
    )
    for name, value, limit in products:
        if value > limit:
            raise AlightError(
                f"{source}: {name} is {value:,}, and this run has room for {limit:,}. Lower it, "
                "under ppo"
            )
    if ppo.n_envs % multiple:
        raise AlightError(
            f"{source}: 'ppo.n_envs' is {ppo.n_envs}, and task {task.name} steps its robots "
            f"{multiple} at a time. Give a multiple of {multiple}"
        )


def check_weights(count: int) -> None:
    if count > _MOST_WEIGHTS:
        raise AlightError(
            f"the networks have over {_MOST_WEIGHTS:,} weights, which is the limit. Give fewer or "
            "narrower layers under `network`, or a smaller observation"
        )


def check_work(weights: int, ppo: PpoSettings) -> None:
    passes = ppo.n_epochs * max(ppo.rollout, _LEAST_COSTLY_BATCH * ppo.num_mini_batches)
    if weights * passes > _MOST_PRODUCTS:
        raise AlightError(
            f"one update would take minutes: it passes {passes:,} steps through {weights:,} "
            f"weights, and the limit is {_MOST_PRODUCTS:.0e} products. Give smaller networks, or "
            "lower n_envs, n_steps, n_epochs or num_mini_batches"
        )
