"""What can be done to a kernel, and the proofs that it is safe."""
