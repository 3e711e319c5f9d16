"""Reading USD stages. These modules need the `usd` extra, so import them only for a USD file."""
