"""Devices as their real bytes, on a pty or a UDP port, backed by a simulator that is handed in."""
