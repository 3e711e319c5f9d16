"""Reading what real robots did, from recordings, anyone's bags, and tables."""
