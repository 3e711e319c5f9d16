"""Telling which of a ground robot's readings can be trusted."""
