"""The pilot of a swarm, or of one of its drones."""
