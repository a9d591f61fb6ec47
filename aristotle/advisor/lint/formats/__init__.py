"""The ways to print hints."""
