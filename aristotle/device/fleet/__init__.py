"""Collecting on many devices at once, through Dask."""
