"""The learner: follows a recording as it grows, and leaves new versions beside it."""

import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from alight.core.outcomes import Counts
from alight.errors import AlightError
from alight.util.files import lock_folder
from alight_policies.checkpoint import load_checkpoint, save_checkpoint
from alight_policies.finetuning.experience import STEPS_AT_A_TIME
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.finetuning.settings import Recipe, recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.versions import Versions
from alight_policies.torch_state import restore_torch_state, torch_state

_log = logging.getLogger(__name__)


class Learner:
    """The folder must hold the base. Started again, a learner reads the recording anew and carries
    on from its last version, so no step is lost or counted twice."""

    def __init__(
        self,
        recording: Path,
        recipe: Recipe | str = DEFAULT_RECIPE,
        seed: int = 0,
        prior: Sequence[Path] = (),
    ) -> None:
        self._versions = versions = Versions(recording)
        numbers = versions.numbers() or [0]
        base, self.latest = versions.load(numbers[0]), versions.load(numbers[-1])
        self._recipe = recipe_for(recipe, base.training) if isinstance(recipe, str) else recipe
        prior = [each for each in prior if each.resolve() != recording.resolve()]
        self._trainer = ResidualTrainer(base, self._recipe, seed, prior)
        self._experience = self._trainer.experience_in(recording)
        self._checkpoint = versions.folder / "learner.npz"
        self._origin = {"base": base.digest, "recipe": self._recipe.name}
        self._publishes_after = 0
        self.problem = ""
        """Why its last version was not written; empty if it was."""
        if self._checkpoint.exists():
            self._resume()
        else:  # On another host, say, it learns again as much as the versions have learned.
            self._publishes_after = (numbers[-1] - numbers[0]) * self._recipe.updates_per_version
        self._lock = lock_folder(versions.folder, "has a learner already")

    def work(self, seconds: float) -> bool:
        """Reads and learns for about that long. Returns False once it has caught up."""
        deadline, recipe, trainer = time.monotonic() + seconds, self._recipe, self._trainer
        transitions, has_more = self._experience.read(STEPS_AT_A_TIME)
        trainer.replay.add(transitions)
        if has_more:
            return True
        driven = self._experience.counts["periods"] / trainer.task.control_rate
        owed = (driven - recipe.warm_up_seconds) * recipe.updates_per_second
        usable = trainer.replay.added if recipe.critics else trainer.replay.human_steps
        allowed = owed + recipe.critic_only_updates if usable and owed >= 0 else 0
        while trainer.agent.updates < allowed and time.monotonic() < deadline:
            trainer.update()
            learned = trainer.agent.updates - recipe.critic_only_updates
            if learned > self._publishes_after and learned % recipe.updates_per_version == 0:
                self._publish()
        return trainer.agent.updates < allowed

    def status(self) -> dict[str, Any]:
        trainer, counts = self._trainer, self._experience.counts
        return {
            "recipe": self._recipe.name,
            "steps": trainer.replay.added,
            "human_steps": trainer.replay.human_steps,
            **{name: counts[name] for name in Counts._fields},
            "updates": trainer.agent.updates,
            "policy_version": self.latest.version,
        }

    def close(self) -> None:
        self._experience.close()
        os.close(self._lock)

    def _publish(self) -> None:
        """If the disk is full, a later version holds what this one has learned."""
        try:
            self._take_up_newer_versions()
            self._write_version()
            self.problem = ""
        except OSError as error:
            self.problem = f"cannot write in {self._versions.folder}: {error.strerror}"

    def _take_up_newer_versions(self) -> None:
        """The sync node may have brought some."""
        versions = self._versions
        while (newest := max(versions.numbers(), default=0)) > self.latest.version:
            try:
                self.latest = versions.load_tuned(newest, self._trainer.base)
            except AlightError as error:
                _log.warning("%s. It is now %s", error, versions.set_aside(newest).name)

    def _write_version(self) -> None:
        policy, agent = self._trainer.export(self.latest), self._trainer.agent
        # The checkpoint goes first, so that it is never older than a version that the pilot has.
        document = self._origin | {"updates": agent.updates}
        save_checkpoint(self._checkpoint, document, torch_state(agent.parts()))
        self._versions.keep(policy)
        self.latest = policy

    def _resume(self) -> None:
        (document, arrays), agent = load_checkpoint(self._checkpoint), self._trainer.agent
        if any(document[key] != value for key, value in self._origin.items()):
            raise AlightError(
                f"{self._checkpoint} is of recipe {document['recipe']} on policy "
                f"{document['base']}. Use those, or remove it to learn anew from the recording"
            )
        misfit = (
            f"{self._checkpoint} holds networks of another shape. Remove it to learn anew from the "
            "recording"
        )
        restore_torch_state(agent.parts(), arrays, misfit)
        agent.updates = document["updates"]
