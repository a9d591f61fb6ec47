"""What a kernel asks of the memory system, counted from its addresses."""
