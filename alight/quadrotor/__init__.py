"""The quadrotor family's mathematics: flight control, the airspace and avoidance."""
