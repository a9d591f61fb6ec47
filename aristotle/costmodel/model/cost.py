"""One term of the rules."""

# Its resource, its name, the multiple of the probed time that it is first taken to be, and that time in
# nanoseconds for the whole launch. A plain tuple, since a prediction makes hundreds.
Cost = tuple[str, str, float, float]
