"""Lidars: one file a device. `lidar.py` says what each must do."""
