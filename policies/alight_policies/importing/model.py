"""Giving a network that was trained elsewhere the contract of a policy."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import Input, Task, input_slices
from alight_policies.graph import SAMPLES, describe_policy, samples_of
from alight_policies.importing.network import Network
from alight_policies.importing.settings import ModelSettings
from alight_policies.importing.wiring import wire
from alight_policies.importing.wrapping import Wrapper
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import OBSERVATION, STATE, Policy

_TRIED_BATCHES = (1, 2, 7)


class ImportedModel:
    """A network, wired to a task."""

    def __init__(self, network: Network, task: Task, settings: ModelSettings) -> None:
        self.network, self.task, self.settings = network, task, settings
        self.wiring = wire(network, task, settings)
        self._by_rows, self._random = True, np.random.default_rng(0)
        self._state = (wrapper := self._wrapper()).state
        self._session = wrapper.session()
        self._by_rows = not self._takes_batches()

    def policy(
        self, robot: AnyRobot, command: str = "", seen: Array | None = None, **described: Any
    ) -> Policy:
        """Nothing tells what it was trained on, so its ranges are those of the observations that
        it has `seen` (n, inputs). Without any, it has none. `described` are further metadata."""
        has_seen = seen is not None and len(seen) > 0
        observations = seen if seen is not None and has_seen else self._made_up(SAMPLES)
        actions = self.outputs_for(observations[:SAMPLES])
        if not np.isfinite(actions).all():
            raise AlightError(
                f"{self.network.named} gives actions that are not finite. Train it again"
                + ", or list all of its `choices`" * bool(self.settings.choices)
            )
        samples = samples_of(observations[:SAMPLES], np.clip(actions, -1, 1))
        extremes = _extremes(observations, self.task.inputs)
        stage = Stage(method="imported", steps=0, command=command)
        metadata = describe_policy(self.task, robot, samples, extremes, stage)
        described["state"] = self._state
        if not has_seen:
            described["training_ranges"] = {}
        wrapper = self._wrapper()
        return wrapper.finish(wrapper.action, metadata.model_copy(update=described))

    def outputs_for(self, observations: Array) -> Array:
        """Actions (n, outputs) before they are clipped, for one robot's steps in turn."""
        state, actions = np.zeros((1, sum(each.size for each in self._state)), np.float32), []
        for row in observations:
            action, *kept = self._run(self._session, row[None], state)
            state = kept[0] if kept else state
            actions.append(action[0])
        return np.array(actions)

    def _wrapper(self, by_rows: bool | None = None) -> Wrapper:
        by_rows = self._by_rows if by_rows is None else by_rows
        return Wrapper(self.network, self.wiring, self.task, self.settings, by_rows)

    def _takes_batches(self) -> bool:
        """An export's example has often fixed the batch's size, though nothing depends on it.
        Where something does, the model fails, or mixes the robots up."""
        with suppress(AlightError):
            session = self._wrapper(by_rows=False).session()
            for robots in _TRIED_BATCHES:
                state = self._random.random((robots, sum(x.size for x in self._state)), np.float32)
                given = self._made_up(robots), state
                pairs = zip(*(self._run(x, *given) for x in (session, self._session)), strict=True)
                if not all(x.shape == y.shape and np.allclose(x, y, 1e-4, 1e-5) for x, y in pairs):
                    return False
            return True
        return False

    def _run(self, session: Any, observations: Array, state: Array) -> list[Array]:
        feeds = {OBSERVATION: observations} | ({STATE: state} if self._state else {})
        try:
            return list(session.run(None, feeds))
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise self.network.failure("fails on an observation", error) from error

    def _made_up(self, count: int) -> Array:
        """Observations a little above each input's usual value."""
        parts = [
            x.offset + x.scale * self._random.random((count, x.size)) for x in self.task.inputs
        ]
        return np.hstack(parts, dtype=np.float32)


def _extremes(seen: Array, inputs: Sequence[Input]) -> Array:
    """(2, inputs). In a few episodes, not every sector of a scan or member of a set meets
    everything, so they share their range."""
    extremes = np.array([seen.min(axis=0), seen.max(axis=0)], float)
    for each, part in zip(inputs, input_slices(inputs).values(), strict=True):
        rows = {"vector": 1, "set": each.members}.get(each.kind, each.size)
        low, high = extremes[:, part].reshape(2, rows, -1)
        extremes[:, part] = np.tile([low.min(axis=0), high.max(axis=0)], rows)
    return extremes
