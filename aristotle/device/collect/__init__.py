"""Choosing what to measure on a device, and seeing it through."""
