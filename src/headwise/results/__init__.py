"""Pose tables."""
