"""A ground robot on serial devices: its plant, what its drivers share, and its bring-up check."""
