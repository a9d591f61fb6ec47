"""The profiler, the AMD instruction scheduler, the occupancy calculator, and export and import."""
