"""Which atomic updates can be gathered in local memory, and in what window."""
