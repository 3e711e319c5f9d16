"""ros2 launch alight robot.launch.py system:=NAME name:=value ..., for a family of your own.
`alight up NAME --show-args` lists the arguments."""

from launch import LaunchDescription

from alight_ros.systems.launching import launch_description_of_any


def generate_launch_description() -> LaunchDescription:
    return launch_description_of_any()
