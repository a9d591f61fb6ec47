"""OpenCL source for a kernel and a plan, and what that source must compute."""

# Raise this with any change to generated code that can change its speed: pairs measured under
# another version are then left out of training and look-ups.
GENERATOR_VERSION = 1
