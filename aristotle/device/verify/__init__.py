"""Running a kernel and its variants on this machine: the same output, and how fast."""
