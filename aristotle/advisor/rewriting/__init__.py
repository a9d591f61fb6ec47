"""Choosing the rewrite of each kernel in a file."""
