"""Tasks: what a policy observes, what its action means, and when it has succeeded."""
