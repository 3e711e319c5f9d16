"""The scores of one policy in one plant: a row of the evaluations' table."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from alight.core.family import families
from alight.core.report_view import ReportView
from alight.evaluation.results import Episode, KeptEvaluation, without_seed
from alight.geometry import Array
from alight_cli.report.finding import Found


@dataclass(frozen=True, eq=False)
class Scores:
    found: Found
    kept: KeptEvaluation
    plant: str

    @property
    def name(self) -> str:
        return f"{self.found.name}, {self.plant}" if len(self.kept.plants) > 1 else self.found.name

    @property
    def episodes(self) -> list[Episode]:
        return self.kept.plants[self.plant].episodes

    @cached_property
    def view(self) -> ReportView:
        """Of the family whose first task it is. An evaluation is drawn without its family, too."""
        views = (each.report_view() for each in families() if each.system == self.kept.task)
        return next(views, ReportView())

    @cached_property
    def traced(self) -> dict[int, Episode]:
        """By index: those that have trails."""
        return {index: each for index, each in enumerate(self.episodes) if each.traces}

    @cached_property
    def outcomes(self) -> Array:
        """(episodes, robots) str."""
        return np.array([each.outcomes for each in self.episodes])

    @cached_property
    def figures(self) -> dict[str, float]:
        kept = self.kept.plants[self.plant].figures
        numbers = {key: value for key, value in kept.items() if isinstance(value, int | float)}
        shares = ("success", "collision", "timeout")
        return numbers | {key: float((self.outcomes == key).mean()) for key in shares}

    @property
    def setting(self) -> tuple[str, str, str]:
        """What must be equal for two scores to belong in one table."""
        return self.kept.task, self.kept.robot, self.kept.courses

    @property
    def experiment(self) -> Hashable:
        """What seeds share. Their policies may differ, if they were made alike. Within a
        role, a seed whose fine-tuning came to nothing counts too: leaving it out would flatter."""
        policy = self.kept.policy
        recipe = without_seed(policy.command) or policy.digest
        return self.found.role, self.plant, recipe, self.found.role or tuple(policy.methods)

    @cached_property
    def courses(self) -> Hashable:
        """Equal for scores that can be compared course by course."""
        ends = tuple(
            (each.scene, *((*trace.trail[0], *trace.goal) for trace in each.traces))
            for each in self.traced.values()
        )
        return self.outcomes.shape, ends or self.found
