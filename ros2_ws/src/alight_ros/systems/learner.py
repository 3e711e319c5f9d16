"""The learner's system, for another host than the robot's; and its nodes, for any system."""

from alight.errors import require
from alight.recording.inspection import files_of
from alight.util.files import new_run_folder
from alight.util.paths import user_path
from alight_policies.finetuning.recipes import DEFAULT_RECIPE, LIVE_RECIPES
from alight_policies.finetuning.settings import live_recipe
from alight_ros.parameters import LearnerParameters, RecordingSyncParameters, Seed
from alight_ros.systems.system import NodeDescription, PlacedArguments, System, argument


class LearningArguments(PlacedArguments):
    recipe: str = argument(DEFAULT_RECIPE, f"one of {', '.join(LIVE_RECIPES)}")
    prior: str = argument("", "an earlier recording to learn from as well")
    seed: Seed = argument(0, "of the world and of all noise")

    def learner_on(self, record: str, is_essential: bool) -> NodeDescription:
        require("torch")
        live_recipe(self.recipe)
        if self.prior:
            files_of(user_path(self.prior))
        values = self.model_dump(include={"recipe", "prior", "seed"})
        return NodeDescription("learner", LearnerParameters(record=record, **values), is_essential)


class LearnerArguments(LearningArguments):
    record: str = argument("", "a folder for the replica; by default in runs/")

    def describe(self) -> System:
        record = self.record or str(new_run_folder("learner"))
        sync = RecordingSyncParameters(record=record, side="learner")
        return self.around(
            self.learner_on(record, is_essential=True),
            NodeDescription("learner_courier", sync, False, "courier"),
        )
