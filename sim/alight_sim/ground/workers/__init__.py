"""Engines that run in a Python of their own, where alight is not installed.

They import only their simulator, NumPy and each other. subprocess_plant.py starts them.
"""
