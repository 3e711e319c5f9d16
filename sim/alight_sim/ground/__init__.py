"""The ground family's simulators, scripted operators and system identification."""
