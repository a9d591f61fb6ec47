"""Proofs that a staging plan is safe for any sizes."""
