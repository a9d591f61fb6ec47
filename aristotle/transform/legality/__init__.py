"""What a step needs to know of a user's kernel, and the run-time tests that it proposes. `proofs` checks all of it."""
