"""Checks the rewriter on seeded random kernels, by running them. Nothing here relies on Aristotle's reading of them.

`kernels` draws a kernel and `launches` its launches. `checking` rewrites it and compares the runs, which `drivers`
makes in child processes.
"""
