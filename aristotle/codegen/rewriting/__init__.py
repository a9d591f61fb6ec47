"""Applying a staging plan to the user's own source."""
