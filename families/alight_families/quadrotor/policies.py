"""Which policy flies which quadrotor."""

from alight.robots import Quadrotor, load_robot, of_family
from alight_policies.runtime.policy import Policy, load_policy

CLASSICAL = "classical"
"""In place of a policy's name."""


def load_swarm_policy(name: str) -> Policy | None:
    """None for the classical baseline."""
    return None if name.lower() == CLASSICAL else load_policy(name)


def robot_for(policy: Policy | None, name: str | None) -> Quadrotor:
    """The one named, or else the policy's, or else the Crazyflie."""
    robot = policy.metadata.robot if policy and not name else load_robot(name or "crazyflie")
    return of_family(robot, Quadrotor)
