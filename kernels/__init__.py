"""OpenCL sources: device probes and the test harness."""
