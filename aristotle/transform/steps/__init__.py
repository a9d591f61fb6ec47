"""The steps: each is a function from a kernel in the typed IR to another, or a refusal."""
