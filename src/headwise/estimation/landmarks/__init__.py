"""Pose from facial landmarks."""
