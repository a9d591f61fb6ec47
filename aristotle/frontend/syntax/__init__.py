"""From OpenCL, CUDA or HIP text to a small syntax tree, through libclang in a child process."""
