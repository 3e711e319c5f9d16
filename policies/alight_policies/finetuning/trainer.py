"""A policy that is being fine-tuned: its experience, its networks, and its next version."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from alight.errors import AlightError
from alight_policies.export import Graph
from alight_policies.finetuning.agent import Agent
from alight_policies.finetuning.experience import Experience
from alight_policies.finetuning.replay import ReplayBuffer
from alight_policies.finetuning.settings import Recipe
from alight_policies.graph import samples_of
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import check_can_practise


class ResidualTrainer:
    def __init__(self, base: Policy, recipe: Recipe, seed: int, prior: Sequence[Path] = ()) -> None:
        check_can_practise(base)
        self.task = base.task_on(base.metadata.robot)
        if not getattr(self.task, "tells_headway", True):
            anchor = max(recipe.anchor_weight, recipe.routeless_anchor_weight)
            recipe = recipe.model_copy(update={"anchor_weight": anchor})
        self.base, self.recipe = base, recipe
        self.replay = ReplayBuffer(base, recipe.capacity, seed)
        self.agent = Agent(self.task, self.replay.perturbed.size, recipe, seed)
        self.calibrator = base.training.calibrator(base)
        for recording in prior:
            before = self.replay.added
            for transitions in self.experience_in(recording).read_all():
                self.replay.add(transitions, is_prior=self.recipe.conservatism == 0)
            if self.replay.added == before:
                raise AlightError(f"nobody drove to a goal in {recording}. Give another recording")

    def experience_in(self, recording: Path) -> Experience:
        return Experience(recording, self.recipe, self.task, self.base, self.calibrator)

    def update(self) -> None:
        self.agent.update(self.replay.sample(self.recipe.batch, self.recipe.prior_share))

    def export(self, parent: Policy, command: str = "") -> Policy:
        """The version after `parent`: the base's graph with the residual on top, in one file."""
        graph, metadata = Graph(self.base), self.base.metadata
        observations = np.array([each.observation for each in metadata.samples], np.float32)
        recurrent = self.base.states_before(observations)
        states = self.replay.states_of(np.hstack([observations, recurrent]))
        seen = graph.normalised(self.replay.normaliser)
        if self.replay.extremes is not None:
            # A correction that grows with the goal's distance in one room must not go on growing.
            least, greatest = self.replay.extremes
            seen = graph.apply("Min", graph.apply("Max", seen, least), greatest)
            states[:, : len(least)].clamp_(least, greatest)
        state = graph.apply("Concat", seen, *self.replay.perturbed.in_graph(graph), axis=1)
        learned = self.agent.averaged
        linear = graph.through(learned.linear, graph.apply("Mul", state, learned.linear_mask))
        residual = graph.apply("Add", linear, graph.through(learned.deep, state))
        correction = graph.apply("Mul", graph.apply("Tanh", residual), self.recipe.residual_scale)

        with torch.no_grad():
            actions = self.agent.act(states).numpy()
        steps = self.replay.added
        stage = Stage(method=self.recipe.name, steps=steps, command=command, parent=parent.digest)
        changes = {
            "samples": samples_of(observations, actions),
            "lineage": (*parent.metadata.lineage, stage),
            "evidence": None,
            **(self.calibrator.findings() if self.calibrator else {}),
        }
        action = graph.apply("Add", graph.base_action, correction)
        return graph.finish(action, metadata.model_copy(update=changes))
