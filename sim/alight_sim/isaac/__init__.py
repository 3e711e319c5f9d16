"""Isaac Sim as a plant, and Isaac Lab for training."""
