"""Triangle meshes, and the files that hold them."""
