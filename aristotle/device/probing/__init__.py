"""What atomics, barriers, reductions and launches cost on a device."""
