"""How fast a practising robot may drive, by how well its motion has been foreseen."""
