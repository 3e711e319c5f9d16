"""The swarm task as a batch environment."""
