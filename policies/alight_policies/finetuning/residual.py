"""Learning a residual policy from the robot's own experience, as the published recipes do."""

import time
from typing import Any

from alight.errors import AlightError
from alight_policies.checkpoint import load_checkpoint, save_checkpoint
from alight_policies.finetuning.candidates import COMPARING, Candidates
from alight_policies.finetuning.experience import STEPS_AT_A_TIME
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.versions import Versions
from alight_policies.torch_state import restore_torch_state, torch_state


class Residual:
    """Started again, it reads the recording anew and carries on from its checkpoint, so no step is
    lost or counted twice."""

    def __init__(
        self, versions: Versions, trainer: ResidualTrainer, candidates: Candidates
    ) -> None:
        self._trainer, self._recipe, self._candidates = trainer, trainer.recipe, candidates
        self._experience = trainer.experience_in(versions.recording)
        self._checkpoint = versions.folder / "learner.npz"
        self._origin = {"base": trainer.base.digest, "recipe": self._recipe.name}
        self._publishes_after = 0
        if self._checkpoint.exists():
            self._resume()
        else:  # On another host, say, it learns again as much as the versions have learned.
            earlier = candidates.latest.metadata.lineage[trainer.base.version + 1 :]
            own = sum(stage.method == self._recipe.name for stage in earlier)
            self._publishes_after = own * self._recipe.updates_per_version

    def work(self, seconds: float) -> bool:
        if self._candidates.is_busy:
            self._candidates.work(seconds)
            return True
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
                self._offer()
        return trainer.agent.updates < allowed or self._candidates.is_busy

    def status(self) -> dict[str, Any]:
        replay, updates = self._trainer.replay, self._trainer.agent.updates
        stage = "learning from experience" if updates else "gathering experience"
        return {
            "recipe": self._recipe.name,
            "stage": COMPARING if self._candidates.is_busy else stage,
            "steps": replay.added,
            "human_steps": replay.human_steps,
            "updates": updates,
        }

    def close(self) -> None:
        self._experience.close()

    def _offer(self) -> None:
        """It takes the place of a candidate whose paired runs have not begun or ended."""
        policy, agent = self._trainer.export(self._candidates.latest), self._trainer.agent
        # The checkpoint goes first, so that it is never older than a version that the pilot has.
        document = self._origin | {"updates": agent.updates}
        save_checkpoint(self._checkpoint, document, torch_state(agent.parts()))
        self._candidates.offer(policy, policy.metadata.lineage[-1], "no sign of a loss")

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
