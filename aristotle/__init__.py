"""Aristotle."""
