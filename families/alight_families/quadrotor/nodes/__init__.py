"""The programs of the quadrotor family."""
