"""What runs on the robot. Nothing here imports torch."""
