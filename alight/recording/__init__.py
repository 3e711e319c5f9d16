"""Recordings: rosbag2 folders of MCAP files, and the mapping to ROS 2 messages."""
