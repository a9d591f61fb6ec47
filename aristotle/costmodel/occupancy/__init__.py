"""How many groups a compute unit holds."""
