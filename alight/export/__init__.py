"""Robots and worlds in the formats of other simulators: URDF, SDF and USD."""
