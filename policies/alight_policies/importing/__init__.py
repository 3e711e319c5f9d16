"""Making a policy of a network that was trained elsewhere."""
