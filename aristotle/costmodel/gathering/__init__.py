"""What gathering atomic updates in local memory costs and saves."""
