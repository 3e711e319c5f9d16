"""ros2 launch alight drivers.launch.py name:=value ...; --show-args lists the arguments."""

from launch import LaunchDescription

from alight_ros.systems.launching import launch_description


def generate_launch_description() -> LaunchDescription:
    return launch_description("drivers")
