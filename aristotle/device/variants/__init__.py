"""Times tuned variants of kernels in bulk."""
