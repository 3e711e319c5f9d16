"""Isaac Sim as a plant."""
