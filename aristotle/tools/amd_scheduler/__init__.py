"""Instruction order for occupancy, then length, on AMD machine code."""
