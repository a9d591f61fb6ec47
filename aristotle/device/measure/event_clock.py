"""Checking a device's event clock against the host's. Apple silicon's counts ticks of 41.7 ns as nanoseconds."""

from functools import cache
from time import perf_counter_ns

import numpy as np
import pyopencl as cl

from aristotle.device.measure.devices import build, context_of
from aristotle.errors import AristotleError

_SPIN = """
__kernel void spin(__global uint *out, uint rounds) {
    uint value = rounds;
    for (uint round = 0; round < rounds; round++) value = (value ^ (value >> 7)) * 1664525u + round;
    *out = value;
}"""
# The host's time over the event's. The host's includes the launch, and any wait for the device.
_SOUND = (0.9, 2.0)
_SHORTEST_NS = 2e6
_SHORTEST_TO_SCALE_NS = 2e7
_LONGEST_NS = 5e8  # twice this is within a display's watchdog
_AGREEMENT = 1.05


@cache
def ns_per_tick(handle: cl.Device) -> float:
    """Exactly 1 for a sound clock. Another factor must hold at three lengths of kernel, which a wait does not."""
    context = context_of(handle)
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    (kernel,), out = build(context, _SPIN).all_kernels(), cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)

    def timed(rounds: int) -> tuple[int, int]:
        kernel.set_args(out, np.uint32(rounds))
        start = perf_counter_ns()
        event = cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        event.wait()
        return perf_counter_ns() - start, max(1, event.profile.end - event.profile.start)

    timed(1)
    runs: list[tuple[int, float]] = []  # the last three: the host's time, and the factor
    for power in range(16, 32):
        host_ns, ticks = min(timed(2**power) for _ in range(2))
        if host_ns >= _SHORTEST_NS and _SOUND[0] <= host_ns / ticks <= _SOUND[1]:
            return 1
        if host_ns >= _SHORTEST_TO_SCALE_NS:
            runs = [*runs[-2:], (host_ns, host_ns / ticks)]
        factors = [factor for _, factor in runs]
        if len(runs) == 3 and host_ns > 2 * runs[0][0] and max(factors) <= _AGREEMENT * min(factors):
            return min(factors)
        if host_ns > _LONGEST_NS:
            break
    raise AristotleError(
        f"the event times of {handle.name.strip()} do not follow the host's clock, so nothing can be timed;"
        " try again when the machine is idle, or check the driver"
    )
