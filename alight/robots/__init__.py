"""Robots: presets, and users' YAML descriptions."""

from alight.robots.description import Footprint, Lidar, Robot
from alight.robots.loading import load_robot, preset_names

__all__ = ["Footprint", "Lidar", "Robot", "load_robot", "preset_names"]
