"""Pose from the look of a crop, by a model that the user trains. Only ``learning`` needs scikit-learn."""
