"""Each command's options. These modules are all loaded at start-up, so they import nothing heavy."""
