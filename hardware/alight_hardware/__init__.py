"""Device drivers and emulators. `bases` and `lidars` are for ground robots."""
