"""When and where the groups of a launch ran."""
