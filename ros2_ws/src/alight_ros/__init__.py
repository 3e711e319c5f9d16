"""ROS 2 nodes, and the systems made of them."""
