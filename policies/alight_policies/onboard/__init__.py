"""Policies as C, for a microcontroller."""
