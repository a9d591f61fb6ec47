"""Occupancy: how many groups are resident on a compute unit."""
