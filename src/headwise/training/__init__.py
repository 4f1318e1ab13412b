"""Training of headwise's models."""
