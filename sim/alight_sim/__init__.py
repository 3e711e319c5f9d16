"""Simulators, the tasks' training twins, and the scripted operator."""
