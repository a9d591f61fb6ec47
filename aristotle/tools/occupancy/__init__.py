"""How many groups a compute unit holds at once, and what limits them."""
