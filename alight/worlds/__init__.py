"""Worlds: generated from a seed, or read from a ROS map or a Gazebo file."""

from alight.worlds.loading import load_world
from alight.worlds.world import Box, Cylinder, Walker, World

__all__ = ["Box", "Cylinder", "Walker", "World", "load_world"]
