"""Running, checking and timing pairs on an OpenCL device."""
