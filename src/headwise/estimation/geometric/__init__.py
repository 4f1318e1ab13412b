"""Pose from the arrangement of a few facial features."""
