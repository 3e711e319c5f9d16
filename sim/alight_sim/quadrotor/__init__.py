"""The quadrotor family's simulators, scripted operator and system identification."""
