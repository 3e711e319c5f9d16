"""Drafting a ground robot's file from a URDF or a USD model."""
