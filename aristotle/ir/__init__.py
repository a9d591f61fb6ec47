"""Expressions, statements, the kernel description with its JSON, and the catalogue of MAPs."""
