"""Training of the flexible models."""
