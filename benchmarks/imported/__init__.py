"""The parts of imported_policy.py."""
