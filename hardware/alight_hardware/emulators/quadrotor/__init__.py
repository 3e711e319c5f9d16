"""Emulated Crazyflies."""
