"""The parts of the pilot node and of the plant node, which families extend."""
