"""The ground family's mathematics: scans, localisation, routes and courses."""
