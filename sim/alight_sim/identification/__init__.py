"""Fitting the simulators to a real robot's log."""
