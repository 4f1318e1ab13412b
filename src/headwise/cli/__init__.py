"""The headwise command."""
