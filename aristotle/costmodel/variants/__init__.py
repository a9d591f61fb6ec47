"""Estimates the time of each tuned variant of a kernel, many variants at once."""
