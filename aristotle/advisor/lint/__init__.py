"""Hints on the lines of a source file."""
