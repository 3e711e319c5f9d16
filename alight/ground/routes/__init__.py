"""Routes to a goal: planned on a map or on what the lidar has seen, or handed in."""
