"""The quadrotor family's public Python interface. Its mathematics is in alight.quadrotor."""
