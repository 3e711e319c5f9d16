"""The `newton` plant: the USD stage on Newton, the open physics engine."""
