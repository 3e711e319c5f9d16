"""SDF files, of worlds and of models, as Gazebo reads them."""
