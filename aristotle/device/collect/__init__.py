"""Collects training data: chooses microbenchmarks for a device, and measures them."""
