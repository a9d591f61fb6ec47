"""Everything that runs a kernel."""
