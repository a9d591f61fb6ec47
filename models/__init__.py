"""Models that `aristotle train` builds from the shipped measurements."""
