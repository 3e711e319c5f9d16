"""Robots: presets, and users' YAML descriptions."""

from alight.robots.ground import Footprint, Lidar, Robot
from alight.robots.loading import AnyRobot, load_robot, of_family
from alight.robots.quadrotor import Quadrotor

__all__ = ["AnyRobot", "Footprint", "Lidar", "Quadrotor", "Robot", "load_robot", "of_family"]
