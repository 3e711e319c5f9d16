"""Training from nothing with PPO, in any batch environment."""
