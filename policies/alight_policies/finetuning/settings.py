"""The fine-tuning recipe."""

from alight.settings import Settings


class Recipe(Settings):
    """TD3 on a bounded residual, with the operator's corrections cloned and their takeovers
    penalised."""

    residual_scale: float = 0.6
    """The action is clip(base + residual_scale * tanh(network))."""
    hidden: tuple[int, ...] = (128, 128)
    actor_rate: float = 1e-4
    critic_rate: float = 1e-3
    target_rate: float = 0.01
    updates_per_step: float = 2.0
    updates_per_actor_update: int = 4
    discount_per_second: float = 0.86
    return_steps: int = 3
    batch: int = 256
    human_share: float = 0.25
    """Of each batch, once there are human steps."""
    target_noise: float = 0.1

    warm_up_steps: int = 2000
    critic_only_updates: int = 1500
    """An untrained critic would steer the actor at random."""
    updates_per_version: int = 1000

    cloning_weight: float = 1.0
    """On human steps."""
    anchor_weight: float = 0.1
    """On the squared distance from the base policy, in all other steps."""

    headway_reward: float = 0.1
    """For a second along the route at top speed. Driving on for ever earns less than arriving."""
    success_reward: float = 1.0
    collision_reward: float = -1.0
    rescue_reward: float = -0.5
    """On the step before a takeover or a recovery: a free rescue would teach nothing."""

    capacity: int = 500_000
    """Steps in memory; the oldest make way."""
