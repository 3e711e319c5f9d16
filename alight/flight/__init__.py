"""Quadrotors: their readings and plants, the controller on board, and avoidance."""
