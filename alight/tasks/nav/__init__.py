"""The nav task: follow a route to a goal with a 2D lidar, touching nothing."""
