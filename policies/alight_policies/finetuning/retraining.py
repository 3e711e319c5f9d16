"""Training a policy on in the simulator of a fitted robot, a little at a time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import signature

import numba
import numpy as np

from alight.environment import BatchEnvironment
from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import input_slices, make_task
from alight.util.progress import without_bars
from alight.worlds.world import World
from alight_policies.runtime.metadata import Range, Stage
from alight_policies.runtime.policy import Policy
from alight_policies.training.compiled import CompiledBackend
from alight_policies.training.continuing import Continuation, continuation
from alight_policies.training.planning import plan_retraining
from alight_policies.training.ppo import Ppo

_CRITIC_ONLY_UPDATES = 10  # A policy file has no critic, and a new one would mislead the actor.
_HALFWAY_UPDATES, _MOST_PROGRESS = 150, 0.8  # Nobody knows when it ends, so rates never reach 0.
_AVERAGED_UPDATES = 10
_UPDATES_IN_ONE_ENVIRONMENT = 80  # Making one costs about as much as a dozen updates.


def can_retrain(policy: Policy) -> bool:
    """Whether its task has a training environment. Its network may be of any kind."""
    metadata = policy.metadata
    try:
        task = make_task(metadata.task, metadata.robot, metadata.task_settings)
        policy.training.environment(plan_retraining(policy, task), "cpu")
    except AlightError:
        return False
    return True


class Retrainer:
    """PPO from the policy `start`, on `robot`. The task stays that of `start`, so a running pilot
    can swap the two. `place` is where the robot works, as its family's Surveyor has mapped it.

    The result depends on the number of updates alone, and not on how `work` has divided them.
    """

    def __init__(
        self, start: Policy, robot: AnyRobot, seed: int, place: World | None = None
    ) -> None:
        self.steps = 0
        """Of all simulated robots together."""
        self._start, self._seed, known = start, seed, start.metadata
        self._task = make_task(known.task, known.robot, known.task_settings)
        self._run = plan_retraining(start, self._task)
        self._robot, self._place = robot, place
        self._updates = 0
        self._learning: Continuation | None = None
        self._ppo: Ppo | None = None
        self._averaged: Array = np.zeros(0, np.float32)
        self._extremes = np.outer([np.inf, -np.inf], np.ones(sum(x.size for x in known.inputs)))

    def use_robot(self, robot: AnyRobot, place: World | None = None) -> None:
        """Learning carries on. They are taken up with the next worlds, within seconds of work."""
        self._robot, self._place = robot, place

    def work(self, seconds: float) -> None:
        """On one thread, for that long and to the end of an update."""
        deadline = time.monotonic() + seconds
        with _on_one_thread(), without_bars():
            self._update()
            while time.monotonic() < deadline:
                self._update()

    def policy(self) -> Policy:
        """With a running mean of the weights, which is steadier than the last ones."""
        if self._learning is None:
            return self._start
        known = self._start.metadata
        stage = Stage(method="ppo", steps=self.steps, parent=self._start.digest)
        changes = {"lineage": (*known.lineage, stage), "training_ranges": self._ranges()}
        with _on_one_thread():
            return self._learning.export(self._averaged, known.model_copy(update=changes))

    def close(self) -> None:
        """Frees the simulator. `policy` still works."""
        self._ppo = None

    def _update(self) -> None:
        if self._ppo is None or self._updates % _UPDATES_IN_ONE_ENVIRONMENT == 0:
            self._ppo = self._in_new_worlds()
        assert self._learning is not None
        ppo, networks = self._ppo, self._learning.networks
        ppo.update(min(self._updates / (self._updates + _HALFWAY_UPDATES), _MOST_PROGRESS))
        self._updates, self.steps = self._updates + 1, self.steps + ppo.steps_per_update
        if self._updates <= _CRITIC_ONLY_UPDATES:
            actor = slice(networks.actor.last_weight)
            networks.weights[actor] = self._averaged[actor]
        self._averaged += (networks.weights - self._averaged) / _AVERAGED_UPDATES
        (low, high), seen = self._extremes, ppo.observed_range[:, -self._extremes.shape[1] :]
        self._extremes = np.array([np.minimum(low, seen[0]), np.maximum(high, seen[1])])

    def _in_new_worlds(self) -> Ppo:
        seed = int(np.random.default_rng([self._seed, self._updates]).integers(1 << 62))
        run = self._run
        try:
            environment = self._environment(seed, self._place)
        except AlightError:  # What has been seen of the place so far may leave no room to drive.
            environment = self._environment(seed, None)
        if self._learning is None:
            privileged = environment.current.privileged.shape[1]
            self._learning = continuation(self._start, self._task, run.network, privileged, seed)
            self._averaged = self._learning.networks.weights.copy()
        networks = self._learning.networks
        stepped = self._learning.wrap(environment)
        return Ppo(stepped, networks, CompiledBackend(networks), run.ppo, seed)

    def _environment(self, seed: int, place: World | None) -> BatchEnvironment:
        run = self._run.model_copy(update={"robot": self._robot})
        training, robots = run.training, run.ppo.n_envs
        task, make = self._task, training.environment(run, "cpu")
        if rewards := training.retraining_rewards(task, run.robot):
            settings = task.settings.model_dump()
            settings["reward"] |= rewards
            task = make_task(run.task, self._start.metadata.robot, settings)
        options = dict(training.environment_options(run, robots, seed))
        further = training.retraining_options(run, task, seed, place)
        options |= {key: further[key] for key in further.keys() & signature(make).parameters}
        made = make(task, run.robot, robots, seed, **options)
        if (level := made.state().get("level")) is not None:
            level[...] = 1.0  # The policy has been through the curriculum.
        return made

    def _ranges(self) -> dict[str, Range]:
        """The first policy's, widened by what this robot has met."""
        parts, ranges = input_slices(self._task.inputs), {}
        low, high = self._extremes.round(4)
        for name, known in self._start.metadata.training_ranges.items():
            ranges[name] = Range(
                low=np.minimum(known.low, low[parts[name]]).tolist(),
                high=np.maximum(known.high, high[parts[name]]).tolist(),
            )
        return ranges


@contextmanager
def _on_one_thread() -> Iterator[None]:
    before = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        yield
    finally:
        numba.set_num_threads(before)
