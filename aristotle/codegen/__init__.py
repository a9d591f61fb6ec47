"""Printing kernels as OpenCL, CUDA and HIP."""
