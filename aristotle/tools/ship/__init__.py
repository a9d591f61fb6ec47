"""For maintainers: making the databases and models that ship with Aristotle."""
