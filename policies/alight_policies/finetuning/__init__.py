"""Turning recordings into better policies."""
