"""What the families' PyBullet simulators share."""
