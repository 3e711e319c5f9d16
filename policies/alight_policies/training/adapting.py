"""An environment whose observations begin with estimates of the dynamics, learned as it goes."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from alight.environment import BatchEnvironment, BatchStep, Revealing
from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Input, Task
from alight_policies.adaptation import Estimator
from alight_policies.networks import Normaliser
from alight_policies.torch_state import Parts, restore_torch_state, torch_state
from alight_policies.training.run_folder import Checkpoint

_LEARNING_RATE, _BATCH, _ONE_ROBOT_IN = 3e-3, 512, 4


class AdaptationWrapper:
    """The actor learns on the estimates that it will have on the robot, errors and all."""

    def __init__(self, inner: BatchEnvironment, task: Task, seed: int) -> None:
        if not isinstance(inner, Revealing):
            raise AlightError(
                f"the environment of task {task.name} has no dynamics() to learn from. Leave "
                "--adaptive out"
            )
        self._inner, self._revealing, self._seed = inner, inner, seed
        self._normaliser, names = Normaliser(task.inputs), list(inner.dynamics())
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.estimator = Estimator(task.inputs, names, task.control_rate, inner.hold)
        self._stepper = self.estimator.at_every_frame()
        self._optimiser = torch.optim.Adam(self.estimator.parameters(), fused=True)
        self._parts: Parts = {"estimator": self.estimator, "estimator_optimiser": self._optimiser}
        estimates = Input(name="estimates", size=len(names), unit="1", frame="", meaning="")
        self.inputs = (estimates, *task.inputs)
        robots, observed = inner.current.observation.shape
        self._state, self._steps = self._stepper.first_state(robots), np.zeros(1, np.int64)
        self._observation = np.zeros((robots, len(names) + observed), np.float32)
        self._samples: list[Tensor] = []
        self._observe(inner.current)

    @property
    def current(self) -> BatchStep:
        return self._inner.current._replace(observation=self._observation)

    def step(self, actions: Array) -> BatchStep:
        step = self._inner.step(actions)
        self._state[np.flatnonzero(step.terminated | step.truncated)] = 0
        self._observe(step)
        self._steps += 1
        rows = slice(int(self._steps[0]) % _ONE_ROBOT_IN, None, _ONE_ROBOT_IN)
        truth = np.column_stack([each[rows] for each in self._revealing.dynamics().values()])
        windows = self._state[rows, : self._stepper.window_size]
        self._samples.append(torch.cat([windows, torch.from_numpy(truth).float()], dim=1))
        return self.current

    def learn(self, progress: float) -> dict[str, float]:
        """From the steps since the last call."""
        samples, self._samples, losses = torch.cat(self._samples), [], []
        random = torch.Generator().manual_seed(self._seed ^ int(self._steps[0]))
        self._optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - progress)
        for rows in torch.randperm(len(samples), generator=random).split(_BATCH):
            windows, truth = samples[rows].tensor_split([self._stepper.window_size], dim=1)
            loss = self._stepper.loss(windows, truth, random)
            self._optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()
            losses.append(loss.item())
        truths = self._revealing.dynamics().items()
        return {"estimator_loss": float(np.mean(losses))} | {
            f"estimate_error/{name}": float(np.abs(estimates - truth).mean())
            for (name, truth), estimates in zip(truths, self._observation.T, strict=False)
        }

    def statistics(self) -> Mapping[str, float]:
        return self._inner.statistics()

    def state(self) -> Mapping[str, Array]:
        own = {"memory": self._state.numpy(), "seen": self._observation, "count": self._steps}
        return {**self._inner.state(), **own}

    def weights(self) -> dict[str, Array]:
        return torch_state(self._parts)

    def restore(self, checkpoint: Checkpoint) -> None:
        restore_torch_state(self._parts, checkpoint.arrays, checkpoint.misfit)

    def _observe(self, step: BatchStep) -> None:
        seen, count = self._normaliser(torch.from_numpy(step.observation)), self.inputs[0].size
        self._observation[:, :count] = self._stepper.advance(seen, self._state).numpy()
        self._observation[:, count:] = step.observation
