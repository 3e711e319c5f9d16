"""Crazyflies, through cflib."""
