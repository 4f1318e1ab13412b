"""Pose straight from pixels, by a neural network."""
