"""The learner: follows a recording as it grows, and leaves fits and new versions beside it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alight.core.outcomes import Counts
from alight.util.files import lock_folder
from alight_policies.finetuning.candidates import Candidates
from alight_policies.finetuning.modelling import Modelling, can_identify
from alight_policies.finetuning.recipes import DEFAULT_RECIPE, RESIDUAL_RECIPE
from alight_policies.finetuning.repair import Repair
from alight_policies.finetuning.residual import Residual
from alight_policies.finetuning.settings import Recipe, live_recipe, recipe_for
from alight_policies.finetuning.trainer import ResidualTrainer
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.versions import Versions


def _residual_recipe(recipe: Recipe | str, base: Policy, has_prior: bool) -> Recipe | None:
    """None for repair, which needs a model of the robot, and has no use for prior experience."""
    if isinstance(recipe, Recipe):
        return recipe
    if live_recipe(recipe) != DEFAULT_RECIPE:
        return recipe_for(recipe, base.training)
    can_repair = can_identify(base.metadata.robot) and not has_prior
    return None if can_repair else recipe_for(RESIDUAL_RECIPE, base.training)


class Learner:
    """The folder must hold the base. Started again, a learner reads the recording anew."""

    def __init__(
        self,
        recording: Path,
        recipe: Recipe | str = DEFAULT_RECIPE,
        seed: int = 0,
        prior: Sequence[Path] = (),
    ) -> None:
        self._versions = versions = Versions(recording)
        base = versions.load(min(versions.numbers(), default=0))
        prior = [each for each in prior if each.resolve() != recording.resolve()]
        residual = _residual_recipe(recipe, base, bool(prior))
        identifies = residual is None or residual.identifies
        self._modelling = Modelling(recording, base, identifies, explores=residual is not None)
        self._candidates = candidates = Candidates(versions, base, self._modelling, seed)
        self._method = (
            Residual(versions, ResidualTrainer(base, residual, seed, prior), candidates)
            if residual
            else Repair(self._modelling, candidates, seed)
        )
        self.problem = ""
        """Why its last fit or version was not written; empty if it was."""
        self._lock = lock_folder(versions.folder, "has a learner already")

    @property
    def latest(self) -> Policy:
        return self._candidates.latest

    def work(self, seconds: float) -> bool:
        """Reads and learns for about that long. Returns False once it has caught up."""
        is_behind = self._modelling.read()
        with self._writing():
            self._modelling.refit()  # The safety filter waits for it, so it comes first.
        with self._writing():
            return is_behind or self._method.work(seconds)
        return True

    def status(self) -> dict[str, Any]:
        counts, fit, method = self._modelling.counts, self._modelling.fit, self._method.status()
        return {
            **{name: counts[name] for name in ("steps", "human_steps", *Counts._fields)},
            **method,
            "findings": list(fit.findings),
            "warnings": list(fit.warnings),
            "policy_version": self.latest.version,
        }

    def close(self) -> None:
        self._method.close()
        self._modelling.close()
        os.close(self._lock)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """If the disk is full, a later fit or version holds what this one has learned."""
        before = self._modelling.fit, self.latest
        try:
            yield
        except OSError as error:
            self.problem = f"cannot write in {self._versions.folder}: {error.strerror}"
        if before != (self._modelling.fit, self.latest):
            self.problem = ""
