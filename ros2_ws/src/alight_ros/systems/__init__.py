"""Systems: arguments and nodes as plain data, and the two ways to start them."""
