"""The learner: follows a recording as it grows, and leaves better policies beside it."""

import json
import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alight.errors import AlightError
from alight.files import make_folder, write_whole
from alight.recording.reader import RecordingReader
from alight_policies.checkpoint import (
    load_checkpoint,
    restore_torch_state,
    save_checkpoint,
    torch_state,
)
from alight_policies.export import Graph, samples_of
from alight_policies.finetuning.experience import Experience, Transition
from alight_policies.finetuning.replay import Replay
from alight_policies.finetuning.settings import Recipe
from alight_policies.finetuning.td3 import ResidualTd3
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import Policy, load_policy
from alight_policies.runtime.updates import newest_version, version_path, versions_folder

_STEPS_AT_A_TIME = 2000
_METHOD = "residual-td3"


class Learner:
    """Started again on the same recording, it carries on from its last version."""

    def __init__(
        self, base: Policy, recording: Path, recipe: Recipe | None = None, seed: int = 0
    ) -> None:
        recipe = recipe or Recipe()
        self.latest = base
        self._base, self._recording, self._recipe = base, recording, recipe
        self._reader = RecordingReader(recording)
        self._experience = Experience(recipe, base.task_on(base.metadata.robot))
        self._replay = Replay(base, recipe.capacity, seed)
        observed = len(self._replay.normaliser.gain)
        self._td3 = ResidualTd3(observed, len(base.metadata.outputs), recipe, seed)
        self._checkpoint = make_folder(versions_folder(recording)) / "learner.npz"
        self._checked_part = -1
        if self._checkpoint.exists():
            self._resume()

    def work(self, seconds: float) -> bool:
        """Reads and learns for about that long. Returns False once it has caught up."""
        deadline, recipe, td3 = time.monotonic() + seconds, self._recipe, self._td3
        if self._read():
            return True
        owed = (self._replay.added - recipe.warm_up_steps) * recipe.updates_per_step
        allowed = owed + recipe.critic_only_updates if owed >= 0 and self._replay.added else 0
        while td3.updates < allowed and time.monotonic() < deadline:
            td3.update(self._replay.sample(recipe.batch, recipe.human_share))
            learned = td3.updates - recipe.critic_only_updates
            if learned > 0 and learned % recipe.updates_per_version == 0:
                self._publish()
        return td3.updates < allowed

    def status(self) -> dict[str, Any]:
        return {
            "steps": self._replay.added,
            "human_steps": self._replay.human_steps,
            "takeovers": self._experience.takeovers,
            "collisions": self._experience.collisions,
            "updates": self._td3.updates,
            "policy_version": self.latest.version,
        }

    def close(self) -> None:
        self._reader.close()

    def _read(self) -> bool:
        """Returns whether more is waiting."""
        transitions: list[Transition] = []
        count = 0
        for step in islice(self._reader.steps(), _STEPS_AT_A_TIME):
            if step.part != self._checked_part:
                self._check_recording()
                self._checked_part = step.part
            transitions += self._experience.add(step)
            count += 1
        if transitions:
            self._replay.add(transitions)
        return count == _STEPS_AT_A_TIME

    def _check_recording(self) -> None:
        about, metadata = self._reader.about, self._base.metadata
        if (about["task"], json.loads(about["task_settings"])) != (
            metadata.task,
            metadata.task_settings,
        ):
            raise AlightError(
                f"{self._recording} was recorded with a policy that observes differently from "
                f"{self._base.source}. Record into another folder"
            )

    def _publish(self) -> None:
        policy = self._export()
        # The checkpoint goes first, so that it is never older than a version that the pilot has.
        document = {"base": self._base.digest, "updates": self._td3.updates}
        save_checkpoint(self._checkpoint, document, torch_state(self._td3.parts()))
        write_whole(version_path(self._recording, policy.version), policy.content)
        self.latest = policy

    def _resume(self) -> None:
        document, arrays = load_checkpoint(self._checkpoint)
        if document["base"] != self._base.digest:
            raise AlightError(
                f"{self._recording} holds the fine-tuning of another policy than "
                f"{self._base.source}. Give that policy, or record into another folder"
            )
        restore_torch_state(self._td3.parts(), arrays)
        self._td3.updates = document["updates"]
        if (newest := newest_version(self._recording)) is not None:
            self.latest = load_policy(newest)

    def _export(self) -> Policy:
        """The base policy's graph with the residual on top: one file, which can be tuned again."""
        graph, metadata = Graph(self._base), self._base.metadata
        seen = graph.normalised(self._replay.normaliser)
        state = graph.apply("Concat", seen, graph.base_action, axis=1)
        residual = graph.apply("Tanh", graph.through(self._td3.residual, state))
        correction = graph.apply("Mul", residual, self._recipe.residual_scale)

        observations = np.array([each.observation for each in metadata.samples], np.float32)
        with torch.no_grad():
            actions = self._td3.act(self._replay.states_of(observations)).numpy()
        stage = Stage(method=_METHOD, steps=self._replay.added, parent=self.latest.digest)
        changes = {
            "samples": samples_of(observations, actions),
            "lineage": (*self.latest.metadata.lineage, stage),
        }
        action = graph.apply("Add", graph.base_action, correction)
        return graph.finish(action, metadata.model_copy(update=changes))
