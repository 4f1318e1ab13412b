"""From one image to a pose."""
