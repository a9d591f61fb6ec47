"""Source files as they stand in a project, and the settings that go with each."""
