"""The programs of the ground family."""
