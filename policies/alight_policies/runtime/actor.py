"""Running the policy for a pilot's robots: its version, its recurrent state, and exploration."""

import math
from collections.abc import Sequence

import numpy as np

from alight.errors import AlightError
from alight.geometry import Array
from alight_policies.runtime.policy import Policy
from alight_policies.runtime.practice import Practice


class Actor:
    def __init__(
        self,
        policy: Policy | None,
        practice: Practice | None,
        robots: int,
        random: np.random.Generator,
    ) -> None:
        self.policies = [policy] * robots if policy else []
        """Each robot's version, or none at all."""
        self.unsound: Sequence[int] = ()
        """The robots whose last action was not finite."""
        self._practice, self._random = practice, random
        self._state = policy.first_state(robots) if policy else np.zeros((robots, 0))

    def act(self, observations: Array | None, goal_numbers: Sequence[int]) -> Array | None:
        """Actions (robots, outputs), once a period, if there are observations and a policy."""
        practice, self.unsound = self._practice, ()
        if practice is not None:
            self.policies = [practice.policy_for(*each) for each in enumerate(goal_numbers)]
        if observations is None or not self.policies:
            return None
        first, others = self.policies[0], set(self.policies)
        others.remove(first)
        before = self._state.copy() if others else self._state  # All versions move it on alike.
        actions = _actions_of(first, observations, self._state)
        for other in others:
            rows = [policy is other for policy in self.policies]
            actions[rows] = _actions_of(other, observations[rows], before[rows])
        if not math.isfinite(sum(actions.ravel().tolist())):
            self.unsound = np.flatnonzero(~np.isfinite(actions).all(axis=1)).tolist()
            actions[self.unsound] = math.nan
        if practice is None or not practice.explores:
            return actions
        noise = practice.exploration.draw(self._random, actions.shape)
        return np.clip(actions + noise, -1, 1, dtype=np.float32)  # type: ignore[no-any-return]

    def forget(self, robots: Sequence[bool]) -> None:
        """The recurrent state of those robots begins again."""
        if any(robots):
            self._state[robots] = 0

    def identity(self, is_lone: bool) -> tuple[int, str]:
        """The version and digest of a lone robot's policy, or of a group's incumbent."""
        if not self.policies:
            return 0, ""
        practice = None if is_lone else self._practice
        policy = practice.promotion.incumbent if practice else self.policies[0]
        return policy.version, policy.digest


def _actions_of(policy: Policy, observations: Array, state: Array) -> Array:
    """NaN if the graph fails, as an imported one may. The pilot must stay up for the operator."""
    try:
        return policy.act(observations, state)
    except AlightError:
        return np.full((len(observations), len(policy.metadata.outputs)), math.nan, np.float32)
