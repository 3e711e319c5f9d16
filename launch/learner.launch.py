"""ros2 launch alight learner.launch.py name:=value ...; --show-args lists the arguments."""

from launch import LaunchDescription

from alight_ros.systems.launching import launch_description
from alight_ros.systems.learner import LearnerArguments


def generate_launch_description() -> LaunchDescription:
    return launch_description(LearnerArguments)
