"""The staging plan: which tiles hold what, and when they are filled."""
