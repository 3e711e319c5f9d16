"""What every robot family shares, and the interfaces that a family fills in."""
