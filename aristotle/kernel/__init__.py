"""The kernel description: accesses as index expressions, their loops, and the launch."""
