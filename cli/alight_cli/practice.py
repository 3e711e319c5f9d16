"""Simulated practice with the scripted operator and fine-tuning, in one process."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import torch

from alight.evaluation.episodes import Episodes
from alight.loop import Moment, run
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight_policies.finetuning.learner import Learner
from alight_policies.finetuning.recipes import DEFAULT_RECIPE
from alight_policies.finetuning.settings import Recipe
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice
from alight_policies.runtime.promotion_store import PromotionStore

_TURN_SECONDS = 2.0


@dataclass(frozen=True)
class Rehearsal:
    """The pilot, operator, recording and learner of `alight up`, taking turns. The learner has
    one core for as long as the robot runs."""

    episodes: Episodes
    """They give the policy, the robots, the plant, the world and the seed."""
    recording: Path
    recipe: Recipe | str = DEFAULT_RECIPE
    corrects: bool = True
    """Otherwise the operator only answers calls for help."""
    watch: Callable[[Moment], None] = lambda moment: None

    def turns(self) -> Generator[tuple[float, Policy], None, None]:
        """After each: the robot's seconds so far, and the incumbent."""
        torch.set_num_threads(1)
        episodes = self.episodes
        store = PromotionStore(self.recording, episodes.policy, len(episodes.names), episodes.robot)
        with (
            closing(self.record(_TURN_SECONDS, store.practice)) as turns,
            closing(Learner(self.recording, self.recipe, episodes.seed)) as learner,
        ):
            left = 0.0
            for now in turns:
                store.keep_up()  # Only now is the work of the learner's last turn done.
                # What a turn overran is taken from the next. What it left unused is lost.
                deadline = time.process_time() + min(left, 0.0) + _TURN_SECONDS
                while (left := deadline - time.process_time()) > 0 and learner.work(left):
                    pass
                yield now, store.practice.promotion.incumbent

    def record(self, seconds: float, practice: Practice | None) -> Generator[float, None, None]:
        """The robot's turns alone, each that long. Without `practice`, nothing is explored."""
        episodes, seed = self.episodes, self.episodes.seed
        robot = episodes.policy.as_stated(episodes.robot) if practice else episodes.robot
        setup, starts, options = episodes.practice()
        own = PilotSetup(episodes.policy, robot, episodes.names, True, seed, practice)
        pilot = Pilot(own, **options)
        react = episodes.family.scripted_operator(setup, seed, self.corrects)
        with (
            closing(Recorder(self.recording, robot, pilot.task)) as recorder,
            closing(episodes.simulator(setup)) as simulator,
        ):
            simulator.reset(starts, seed)
            pilot.start()
            for count, moment in enumerate(run(simulator, pilot, react), 1):
                recorder.record(moment.time, step_messages(*moment[:-1]))
                self.watch(moment)
                if count % round(seconds / pilot.period) == 0:
                    recorder.catch_up()
                    yield moment.time
