"""Timing two kernels against each other with the device's own clock."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from aristotle.device.measure.event_clock import ns_per_tick
from aristotle.store.records import Timing

Launch = Callable[[], cl.Event]

_FEWEST_SAMPLES = 3
_USUAL_SAMPLES = 5
# A short kernel's times come in coarse ticks, so five samples often agree by chance and look certain.
_FEWEST_SHORT_SAMPLES = 15
_MOST_SAMPLES = 63
# A shorter kernel can end before the host has queued the next, and its event time then includes that wait.
_HOST_BOUND_NS = 5e4


class Precision(NamedTuple):
    uncertainty: float  # stop when the speed-up's relative standard error is below this
    cap_ns: float  # or when the samples have taken this long


GPU_PRECISION = Precision(0.004, 3e7)
BRIEF_GPU_PRECISION = GPU_PRECISION._replace(cap_ns=1.5e7)
CPU_PRECISION = Precision(0.015, 2.5e8)
BRIEF_CPU_PRECISION = CPU_PRECISION._replace(cap_ns=1e8)


def duration_ns(event: cl.Event) -> int:
    event.wait()
    # CUDA's events, which pass for OpenCL's here, have a known unit.
    scale = ns_per_tick(event.command_queue.device) if isinstance(event, cl.Event) else 1
    return max(1, round((event.profile.end - event.profile.start) * scale))


def time_pair(naive: Launch, staged: Launch, precision: Precision, hold: Callable[[], object] | None = None) -> Timing:
    """The two alternate on the same buffers, so that both meet the same clocks and the same warm cache.

    `hold` keeps the device at work while short kernels are queued. On an H200, two runs' speed-ups of kernels under
    12 us differ by 2.8% at the median without it, and by 0.6% with it.
    """

    def run(count: int, is_held: bool = False) -> list[tuple[int, int]]:
        if hold and is_held:
            hold()
        events = [(naive(), staged()) for _ in range(count)]
        return [(duration_ns(first), duration_ns(second)) for first, second in events]

    (warm_up,) = run(1)
    step = int(np.clip(precision.cap_ns / sum(warm_up), _FEWEST_SAMPLES, _USUAL_SAMPLES))
    is_short = min(warm_up) < _HOST_BOUND_NS
    samples = run(step, is_short)
    fewest = _FEWEST_SHORT_SAMPLES if is_short else step
    while (
        (len(samples) < fewest or _uncertainty(samples) > precision.uncertainty)
        and len(samples) + step <= _MOST_SAMPLES
        and np.sum(samples) < precision.cap_ns
    ):
        samples += run(step, is_short)
    naive_ns, staged_ns = np.median(samples, axis=0)
    return Timing(float(naive_ns) / 1000, float(staged_ns) / 1000, _uncertainty(samples), tuple(samples))


def _uncertainty(samples: list[tuple[int, int]]) -> float:
    """The standard error of the median ratio, from its spread, which outliers do not move."""
    ratios = np.subtract(*np.log(samples).T)
    deviation = 1.4826 * np.median(np.abs(ratios - np.median(ratios)))
    return float(1.2533 * deviation / np.sqrt(len(ratios)))
