"""Plumbing that knows nothing of robots: files, settings, progress and processes."""
