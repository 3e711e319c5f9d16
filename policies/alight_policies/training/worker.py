"""One process's part in a run: its robots, its networks, and how far it has come.

torch takes seconds to import, and a plain run first needs it to write a policy. So what depends on
it is imported where it is used.
"""

import math
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from alight.environment import BatchEnvironment, Revealing, check_declarations
from alight.geometry import Array
from alight.robots.differences import still_holding
from alight.tasks.task import Task
from alight.util.files import write_whole
from alight.util.progress import tracked
from alight_policies.checkpoint import save_checkpoint
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.versions import POLICY_FILE
from alight_policies.training.compiled import CompiledBackend, is_compiled
from alight_policies.training.layout import Networks
from alight_policies.training.limits import check_work
from alight_policies.training.ppo import Ppo
from alight_policies.training.process_group import ProcessGroup, is_distributed
from alight_policies.training.run_folder import CHECKPOINT_FILE, Checkpoint
from alight_policies.training.settings import TrainingRun

if TYPE_CHECKING:
    from alight_policies.networks import OwnActor
    from alight_policies.training.adapting import AdaptationWrapper
    from alight_policies.training.autograd import AutogradBackend

_ROBOTS_IN_A_ROW = 32  # A compiled environment may take only multiples of this.

EnvironmentFactory = Callable[..., BatchEnvironment]


def acting_in(environment: BatchEnvironment, policy: Policy) -> Callable[[], Array]:
    """What gives the policy's actions. Call it once a step, since it moves their state on."""
    state = policy.first_state(len(environment.current.observation))
    hold = environment.hold if state.size and isinstance(environment, Revealing) else 1

    def act() -> Array:
        step = environment.current
        state[step.terminated | step.truncated] = 0
        return [policy.act(step.observation, state) for _ in range(hold)][-1]

    return act


class Worker:
    """Learns from its share of the robots. After each update, all go on from their mean weights:
    one exchange, where sharing each gradient would take dozens."""

    def __init__(
        self,
        run: TrainingRun,
        task: Task,
        make_environment: EnvironmentFactory,
        device: str,
        group: ProcessGroup,
        checkpoint: Checkpoint | None,
    ) -> None:
        self._run, self._task, self._device, self._group = run, task, device, group
        self.steps, self.progress = 0, 0.0
        self._lineage: tuple[Stage, ...] = (Stage(method="ppo", steps=0),)
        self._found: dict[str, Any] = {}
        """What practice has found of the robot, as keys of a policy's metadata."""
        if checkpoint:
            self._found = checkpoint.found
            self.steps = checkpoint.document["steps"]
            self.progress = checkpoint.document["progress"]
            self._lineage = checkpoint.lineage
        robots, seed = run.ppo.n_envs, run.seed
        if group.size > 1:
            robots = math.ceil(robots / group.size / _ROBOTS_IN_A_ROW) * _ROBOTS_IN_A_ROW
            seed = int(np.random.default_rng([seed, group.rank, self.steps]).integers(1 << 62))
        options = run.training.environment_options(run, robots, seed)
        self.environment = make_environment(task, run.robot, robots, seed, **options)
        check_declarations(task, self.environment)
        self._adapting: AdaptationWrapper | None = None
        if run.adaptive:
            from alight_policies.training import adapting

            self._adapting = adapting.AdaptationWrapper(self.environment, task, run.seed)
        self._own_actor: OwnActor | None = None
        self._fixed: dict[str, Array] = {}
        self._networks = networks = self._make_networks(checkpoint)
        self._stepped: BatchEnvironment = self._adapting or self.environment
        is_quick = device == "cpu" and is_compiled(run.network)
        backend = CompiledBackend(networks) if is_quick else self._autograd
        self._ppo = Ppo(self._stepped, networks, backend, run.ppo, seed)
        self._level = self.environment.state().get("level", np.zeros(1))
        if checkpoint:
            self._restore(checkpoint)

    @property
    def checkpoint_bytes(self) -> int:
        """At least."""
        return sum(x.nbytes for x in self._state(not is_distributed()).values())

    def update(self, began: float) -> dict[str, float]:
        """`began` is when the run would have begun, had it never been interrupted."""
        run, group, level, before = self._run, self._group, self._level.copy(), time.monotonic()
        figures = self._ppo.update(self.progress) | dict(self.environment.statistics())
        figures |= self._adapting.learn(self.progress) if self._adapting else {}
        self.steps += self._ppo.steps_per_update * group.size
        share = 0.0
        if run.minutes is not None:
            # The rest of the schedule is spread over the time that is left.
            share = (time.monotonic() - before) / max(began + 60 * run.minutes - before, 1e-9)
        numbers = np.array([share, *figures.values()])
        group.average([numbers, self._level, *self._weights()])
        if group.size > 1:  # The curriculum goes by the steps of all.
            self._level[...] = np.minimum(level + group.size * (self._level - level), 1.0)
        share, *values = numbers.tolist()
        self.progress += (1 - self.progress) * min(share, 1.0) + 1e-12
        self.progress = self.steps / run.steps if run.steps else self.progress
        return dict(zip(figures, values, strict=True))

    def distil_from(self, parent: Policy) -> None:
        teacher, student = acting_in(self.environment, parent), self._autograd
        stage = Stage(method="ppo", steps=0, parent=parent.digest)
        self._lineage = (*parent.metadata.lineage, stage)
        # Deployed with the robot's old file, the policy must still bring the safety filter's model.
        if known := still_holding(self._run.robot, parent.metadata.differences):
            self._found = {"differences": known, "findings": parent.metadata.findings}
        self._level[...] = 1.0  # It has been through the curriculum.
        for rollout in tracked("imitating", range(self._run.imitation_rollouts)):
            self._ppo.imitate(teacher, student, rollout / self._run.imitation_rollouts)
            if self._adapting:
                self._adapting.learn(0.0)
            self._group.average(self._weights())

    def save(self, folder: Path, seconds: float) -> None:
        from alight_policies.export import first_policy

        run, adapting = self._run, self._adapting
        last = self._lineage[-1].model_copy(update={"steps": self.steps, "command": run.command})
        stages = (*self._lineage[:-1], last)
        document = {
            "run": run.model_dump(),
            "lineage": [each.model_dump() for each in stages],
            "steps": self.steps,
            "progress": self.progress,
            "seconds": seconds,
            **self._found,
        }
        arrays = self._state(with_robots=not is_distributed())
        arrays |= adapting.weights() if adapting else {}
        save_checkpoint(folder / CHECKPOINT_FILE, document, arrays)
        observations = self.environment.current.observation
        actor, estimator = self._autograd.actor(), adapting.estimator if adapting else None
        parts = run.learning(self._task) | self._found
        seen = observations, self._ppo.observed_range[:, -observations.shape[1] :]
        policy = first_policy(
            actor, self._task, run.robot, *seen, *stages, estimator=estimator, **parts
        )
        write_whole(folder / POLICY_FILE, policy.content)

    @cached_property
    def _autograd(self) -> "AutogradBackend":
        from alight_policies.training.autograd import AutogradBackend

        return AutogradBackend(self._networks, self._device, self._own_actor)

    def _make_networks(self, checkpoint: Checkpoint | None) -> Networks:
        run, outputs, weights = self._run, len(self._task.outputs), None
        inputs = self._adapting.inputs if self._adapting else self._task.inputs
        if run.network.module:
            from alight_policies import own_actor

            self._own_actor = actor = own_actor.make_own_actor(
                run.network, inputs, outputs, run.seed
            )
            weights, self._fixed = own_actor.learned_weights(actor), own_actor.fixed_tensors(actor)
            if checkpoint:  # Before they move to another device.
                checkpoint.restore(self._fixed)
        privileged, rng = (
            self.environment.current.privileged.shape[1],
            np.random.default_rng([run.seed, 0, 2]),
        )
        networks = Networks(inputs, privileged, outputs, run.network, rng, weights)
        check_work(len(networks.weights), run.ppo)
        return networks

    def _weights(self) -> list[Array]:
        learned = self._adapting.estimator.parameters() if self._adapting else ()
        return [
            self._networks.weights,
            self._ppo.log_noise,
            *(each.detach().numpy() for each in learned),
        ]

    def _state(self, with_robots: bool) -> dict[str, Array]:
        """A distributed run keeps no robots: it begins new episodes, so its size may change."""
        robots = self._stepped.state() if with_robots else {}
        outcomes = self.environment.state().get("recent", np.zeros(1))
        own = self._ppo.state() | self._fixed | {"level": self._level, "recent": outcomes}
        return own | {f"environment/{key}": value for key, value in robots.items()}

    def _restore(self, checkpoint: Checkpoint) -> None:
        """Robots that another version of the environment has kept begin new episodes instead."""
        keeps_robots = self._group.size == 1 and checkpoint.fits(self._state(with_robots=True))
        checkpoint.restore(self._state(keeps_robots))
        if self._adapting:
            self._adapting.restore(checkpoint)
