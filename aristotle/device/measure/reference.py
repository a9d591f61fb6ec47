"""The reference kernel on an OpenCL device."""

import numpy as np
import pyopencl as cl

from aristotle.device.measure.devices import build_kernels, kernel_files
from aristotle.device.measure.event_clock import ns_per_tick
from aristotle.device.measure.groups import kernel_limits
from aristotle.device.measure.watch import Reference

# The launch of the probes that do a fixed number of things in each round.
GROUP, GROUPS_PER_UNIT, OPS_PER_ROUND = 256, 32, 16
# Fewer and longer: a CPU overlaps work-items of few rounds, which would make a short run look quicker than a long one.
_CPU_GROUPS_PER_UNIT = 4


def reference_on(queue: cl.CommandQueue) -> Reference:
    """The probe of plain arithmetic, whose rate every platform has stored. It leaves the caches as they are."""
    kernel, handle = build_kernels(queue.context, kernel_files("probes.cl"))["plain_ops"], queue.device
    group, data = kernel_limits(kernel, handle).line(GROUP), cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
    groups_per_unit = _CPU_GROUPS_PER_UNIT if handle.type & cl.device_type.CPU else GROUPS_PER_UNIT
    items = handle.max_compute_units * groups_per_unit * group

    def launch(rounds: int) -> cl.Event:
        kernel.set_arg(0, data)
        kernel.set_arg(1, np.uint32(rounds))
        return cl.enqueue_nd_range_kernel(queue, kernel, (items,), (group,))

    # Some runtimes finish compiling at the first launch.
    launch(1).wait()
    return Reference(launch, OPS_PER_ROUND * items, ns_per_tick(handle))
