"""The fine-tuning recipes: settings of one learner. Importing this needs no torch."""

from typing import Any

from alight.errors import AlightError, suggest
from alight.settings import Settings

DEFAULT_RECIPE, OFFLINE_RECIPE = "residual", "cal-ql"


class Recipe(Settings):
    """By default, TD3 on a bounded residual, with the operator's corrections cloned and their
    takeovers penalised. Seconds are those in which the robots act, however many there are."""

    name: str = DEFAULT_RECIPE
    residual_scale: float = 0.6
    """The action is clip(base + residual_scale * tanh(network))."""
    hidden: tuple[int, ...] = (64, 64)
    actor_rate: float = 1e-4
    critic_rate: float = 1e-3
    target_rate: float = 0.01
    critics: int = 2
    """The least of two of them is the target. With none, the actor only clones."""
    temperature: float = 0.0
    """Above 0, the actor is SAC's, with that reward on its entropy."""
    conservatism: float = 0.0
    """Above 0, Cal-QL: actions that nobody tried are valued less, though not below the returns."""
    target_noise: float = 0.1

    updates_per_second: float = 20.0
    updates_per_actor_update: int = 4
    discount_per_second: float = 0.86
    return_seconds: float = 0.3
    batch: int = 192
    prior_share: float = 0.25
    """Of each batch, from the operator's steps and from earlier recordings, once there are any."""
    capacity: int = 500_000
    """Steps in memory; the oldest make way."""

    warm_up_seconds: float = 120.0
    critic_only_updates: int = 1500
    """An untrained critic would steer the actor at random."""
    updates_per_version: int = 800

    cloning_weight: float = 1.0
    """On human steps."""
    anchor_weight: float = 0.1
    """On the squared distance from the base policy, in all other steps."""

    headway_reward: float = 0.1
    """For a second along the route at top speed. Driving on for ever earns less than arriving."""
    success_reward: float | None = 1.0
    """None where a robot stays on at its goal, so that arriving ends nothing."""
    collision_reward: float = -1.0
    takeover_reward: float = -0.5
    """On the step before: a free rescue would teach nothing."""
    recovery_reward: float = -0.5


_SOFT = {"temperature": 0.01, "residual_scale": 1.0, "cloning_weight": 0.0, "anchor_weight": 0.0}
RECIPES: dict[str, dict[str, Any]] = {
    DEFAULT_RECIPE: {},
    "hg-dagger": {"critics": 0, "critic_only_updates": 0, "prior_share": 0.5, "actor_rate": 3e-4},
    "rlif": {
        "cloning_weight": 0.0,
        "takeover_reward": -1.0,
        **{f"{name}_reward": 0.0 for name in ("headway", "success", "collision", "recovery")},
    },
    "rlpd": _SOFT | {"critics": 10, "prior_share": 0.5, "takeover_reward": 0.0},
    "wsrl": _SOFT | {"critics": 10, "prior_share": 0.0, "warm_up_seconds": 500.0},
    OFFLINE_RECIPE: {"conservatism": 0.1},
}
_FOR_TASK: dict[str, dict[str, Any]] = {"swarm": {"residual_scale": 0.4, "success_reward": None}}


def recipe_for(name: str, task: str) -> Recipe:
    if (known := name.lower()) not in RECIPES:
        raise AlightError(f"unknown recipe '{name}': {suggest(name, RECIPES)}")
    return Recipe(name=known, **RECIPES[known] | _FOR_TASK.get(task, {}))
