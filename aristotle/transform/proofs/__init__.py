"""Proofs that a rewritten kernel, as it is parsed again, does what the original does."""
