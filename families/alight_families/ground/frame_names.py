"""What a ground robot calls its frames. Importing this needs no ROS."""

from alight_ros.parameters import Parameters
from alight_ros.systems.system import argument


class FrameNames(Parameters):
    map_frame: str = argument("", "such as robot1/map; by default it is found")
    odom_frame: str = argument("", "by default the frame of odom's messages")
    base_frame: str = argument("", "such as base_footprint; by default odom's child frame")
