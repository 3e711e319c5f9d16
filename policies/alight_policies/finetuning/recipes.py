"""What each recipe changes of the learner's settings. `alight --help` imports this, so it needs no
library."""

from typing import Any

DEFAULT_RECIPE = "repair"
"""It learns in the fitted simulator. Those of RECIPES learn from the robot's own experience."""
RESIDUAL_RECIPE, OFFLINE_RECIPE, UNASSISTED_RECIPE = "residual", "cal-ql", "unassisted"
CLONING_RECIPE = "hg-dagger"

_SOFT = {"temperature": 0.01, "cloning_weight": 0.0, "anchor_weight": 0.0}
RECIPES: dict[str, dict[str, Any]] = {
    RESIDUAL_RECIPE: {},
    # Headway offsets an operator's slow driving. With no operator it would only teach haste.
    UNASSISTED_RECIPE: {"headway_reward": 0.1, "anchor_weight": 0.1, "departure_gain": 2.0},
    CLONING_RECIPE: {"critics": 0, "critic_only_updates": 0, "prior_share": 0.5},
    "rlif": {
        "cloning_weight": 0.0,
        "takeover_reward": -1.0,
        **{f"{name}_reward": 0.0 for name in ("headway", "collision", "recovery")},
    },
    "rlpd": _SOFT | {"critics": 10, "prior_share": 0.5, "takeover_reward": 0.0},
    "wsrl": _SOFT | {"critics": 10, "prior_share": 0.0, "warm_up_seconds": 500.0},
    "sparse": {"headway_reward": 0.0, "success_reward": 1.0},
    # Nothing tells an offline learner that it has overdone a correction, so it keeps nearer.
    OFFLINE_RECIPE: {"conservatism": 0.1, "anchor_weight": 0.1},
}
LIVE_RECIPES = DEFAULT_RECIPE, *RECIPES
