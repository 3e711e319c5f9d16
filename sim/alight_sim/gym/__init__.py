"""The training tasks for Gymnasium and PettingZoo. Importing this registers them."""

import gymnasium
import pettingzoo

for _name in ("Nav", "Swarm"):
    gymnasium.register(
        f"alight/{_name}-v0",
        entry_point="alight_sim.gym.environments:RobotEnv",
        vector_entry_point="alight_sim.gym.environments:RobotsEnv",
        kwargs={"task": _name.lower()},
    )
if hasattr(pettingzoo, "register"):  # Its releases for Python 3.10 have no registry.
    pettingzoo.register("parallel", "alight/Swarm-v0", "alight_sim.gym.parallel:SwarmEnv")
