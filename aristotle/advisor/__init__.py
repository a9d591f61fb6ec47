"""Predictions, rewrites and hints."""
