"""Emulated bases and lidars: one file a device."""
