"""The swarm task: each quadrotor flies to its goal, seeing only what is near it."""
