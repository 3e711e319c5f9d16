"""The nav task in Isaac Lab 3, on Newton and without Kit."""
