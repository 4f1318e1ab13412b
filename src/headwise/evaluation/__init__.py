"""One scoring protocol for every method."""
