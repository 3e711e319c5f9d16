"""The parts of faults.py: running systems, and what can go wrong in them."""
