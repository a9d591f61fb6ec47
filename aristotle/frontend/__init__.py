"""From a project's files to the IR."""
