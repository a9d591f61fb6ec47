"""Moving measurements between machines."""
