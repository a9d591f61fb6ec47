"""A kernel's memory traffic and instruction counts, computed from its addresses."""
