"""Worlds: generated from a seed, or read from a ROS map, a Gazebo file or a USD stage."""

from alight.worlds.loading import load_world
from alight.worlds.world import Box, Cylinder, Prism, Walker, World

__all__ = ["Box", "Cylinder", "Prism", "Walker", "World", "load_world"]
