"""OpenCL source for a kernel and a plan, and what that source must compute."""

# Raise this with any change to generated code that can change its speed: `collect` then measures
# each kernel again, and the new pairs replace those of earlier versions.
GENERATOR_VERSION = 1
