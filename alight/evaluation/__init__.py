"""Scoring the deployed pilot by a simulator's truth."""
