"""An instruction scheduler for AMD GPUs, which optimises occupancy first and schedule length second."""
