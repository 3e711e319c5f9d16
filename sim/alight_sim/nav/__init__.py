"""The nav task's training twin."""
