"""Finds the fastest variant of a kernel."""
