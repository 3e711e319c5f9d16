"""Wheeled bases: one file a device. `base.py` says what each must do."""
