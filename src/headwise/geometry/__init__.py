"""Poses, cameras and angle conventions."""
