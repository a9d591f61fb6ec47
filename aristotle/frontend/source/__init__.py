"""From a syntax tree to a kernel description: what the kernel does, and what must be assumed."""
