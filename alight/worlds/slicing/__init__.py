"""From shapes in space to the obstacles of a world, whichever file they came from."""
