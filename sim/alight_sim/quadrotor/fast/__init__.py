"""What both simulators of quadrotors share: motors, air, sensors, radio and the code on board."""
