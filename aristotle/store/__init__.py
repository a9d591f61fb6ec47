"""Stored platforms and their measured pairs."""
