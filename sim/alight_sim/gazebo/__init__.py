"""The `gazebo` plant."""
