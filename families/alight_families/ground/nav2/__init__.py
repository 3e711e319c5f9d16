"""Nav2's actions. What a goal does is in actions.py and dispatcher.py, which need no ROS."""
