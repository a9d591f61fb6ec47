"""The database schema and the shipped measurements."""
