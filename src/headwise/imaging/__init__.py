"""Crops and other operations on pixels."""
