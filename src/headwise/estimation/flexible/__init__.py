"""Flexible models: shape and appearance, fitted to a face."""
