"""The settings of the fine-tuning learner. Importing this needs no torch."""

from alight.core.training import Training
from alight.errors import AlightError, suggest
from alight.util.settings import Settings
from alight_policies.finetuning.recipes import (
    DEFAULT_RECIPE,
    LIVE_RECIPES,
    RECIPES,
    RESIDUAL_RECIPE,
)


class Recipe(Settings):
    """By default, TD3 on a bounded residual, with the operator's corrections cloned and their
    takeovers penalised. Seconds are those in which the robots act, however many there are."""

    name: str = RESIDUAL_RECIPE
    identifies: bool = True
    """Whether the robot is fitted too, for the safety filter and for paired runs."""
    residual_scale: float = 1.0
    """The action is clip(base + residual_scale * tanh(network))."""
    hidden: tuple[int, ...] = (64, 64)
    actor_rate: float = 1e-4
    linear_rate: float = 1e-3
    """Of the residual's linear part."""
    averaging_rate: float = 0.005
    """A version is a running mean of the actor, which wanders from one update to the next."""
    critic_rate: float = 1e-3
    target_rate: float = 0.01
    critics: int = 2
    """The least of two of them is the target. With none, the actor only clones."""
    temperature: float = 0.0
    """Above 0, the actor is SAC's, with that reward on its entropy."""
    conservatism: float = 0.0
    """Above 0, Cal-QL: actions that nobody tried are valued less, though not below the returns."""
    target_noise: float = 0.1
    departure_gain: float = 0.0
    """Above 0, critics see an action as its departure from the base's, times this. The action
    itself is nearly the base's, which brakes in danger, so they would blame the braking."""

    updates_per_second: float = 10.0
    updates_per_actor_update: int = 2
    discount_per_second: float = 0.7
    return_seconds: float = 0.3
    batch: int = 192
    prior_share: float = 0.25
    """Of each batch, from the operator's steps and from earlier recordings, once there are any."""
    capacity: int = 500_000
    """Steps in memory, unless they are very large; the oldest make way."""

    warm_up_seconds: float = 120.0
    critic_only_updates: int = 1000
    """An untrained critic would steer the actor at random."""
    updates_per_version: int = 400

    cloning_weight: float = 1.0
    """On human steps."""
    anchor_weight: float = 0.05
    """On the squared distance from the base policy, in all other steps."""
    routeless_anchor_weight: float = 0.0
    """The least for a policy that does not see the route. An operator steers by the route, so to
    such a policy corrections look like chance, and it would spread them to where it did well."""
    deep_weight: float = 1.0
    """On the square of the perceptron's part. Left free, it makes each correction only where that
    was given, and the linear part, which would carry it to other rooms, learns nothing."""

    headway_reward: float = 1.2
    """For a second along the route at top speed. An operator drives slowly, and with much less
    than this the robot does so everywhere."""
    success_reward: float = 0.0
    """For a goal that is judged reached. Beside headway it would be noise to the critics, since a
    policy cannot see how far its goal is, and a reason to hurry."""
    collision_reward: float = -3.0
    takeover_reward: float = -1.0
    """On the step before: a free rescue would teach nothing."""
    recovery_reward: float = -1.0


def live_recipe(name: str) -> str:
    if (known := name.lower()) not in LIVE_RECIPES:
        raise AlightError(f"unknown recipe '{name}': {suggest(name, LIVE_RECIPES)}")
    return known


def recipe_for(name: str, training: Training | None = None) -> Recipe:
    """A recipe's own changes come after those of the family's `training`."""
    if (known := live_recipe(name)) == DEFAULT_RECIPE:
        raise AlightError(
            f"recipe {known} is for practice with finetune:=true. From a finished recording, use "
            "`alight identify` and then `alight train --from`, or choose another recipe"
        )
    return Recipe(name=known, **{**(training.recipe if training else {}), **RECIPES[known]})
