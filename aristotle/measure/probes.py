"""A device's own rates, from the kernels in `kernels/probes.cl`."""

from collections.abc import Callable
from importlib.resources import files
from itertools import count
from typing import Any

import numpy as np
import pyopencl as cl

from aristotle.database.records import Rates
from aristotle.measure.devices import Found, build
from aristotle.measure.timing import duration_ns, profiling_queue

_LONG_ENOUGH_NS = 1e6
_REPEATS = 5
_LINE_BYTES = 128
_HELD_BYTES = 12 * 1024


def measure_rates(found: Found) -> Rates:
    return _Probes(found).rates()


class _Probes:
    def __init__(self, found: Found) -> None:
        self.device = found.device
        self.queue = profiling_queue(found.handle)
        program = build(self.queue.context, files("aristotle.kernels").joinpath("probes.cl").read_text("utf-8"))
        self.kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        self.bytes = 1 << min(2**29, self.device.buffer_bytes, self.device.memory_bytes // 8).bit_length() - 1
        self.data = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, self.bytes)
        cl.enqueue_fill_buffer(self.queue, self.data, np.zeros(1, np.uint32), 0, self.bytes)
        self.group = min(256, self.device.group_items)
        self.starts = count(step=0x9E37)

    def run_ns(self, probe: str, groups: int, group: int, *args: Any) -> int:
        values = [np.uint32(arg) if isinstance(arg, int) else arg for arg in args]
        return duration_ns(self.kernels[probe](self.queue, (groups * group,), (group,), self.data, *values))

    def best_ns(self, probe: str, groups: int, group: int, *args: Any) -> int:
        return min(self.run_ns(probe, groups, group, *args) for _ in range(_REPEATS + 1))

    def each_ns(self, time_ns: Callable[[int], int], amount: int = 4) -> float:
        """The time of one more unit of work, at an amount that dwarfs the launch."""
        time_ns(amount)
        while time_ns(amount) < _LONG_ENOUGH_NS and amount < 2**21:
            amount *= 2
        once, twice = (min(time_ns(amount * times) for _ in range(_REPEATS)) for times in (1, 2))
        return max(twice - once, twice / 4) / amount

    def per_ns(self, probe: str) -> float:
        """Of a probe that does sixteen things a round."""
        groups = self.device.compute_units * 32
        return 16 * groups * self.group / self.each_ns(lambda rounds: self.run_ns(probe, groups, self.group, rounds))

    def chase_ns(self, steps: int, span_bytes: int, groups: int = 1, group: int = 1, held_bytes: int = 4) -> int:
        lines = span_bytes // _LINE_BYTES
        return self.run_ns("chase", groups, group, steps, lines - 1, next(self.starts), cl.LocalMemory(held_bytes))

    def resident(self, group: int, held_bytes: int = 4) -> int:
        """Groups that a unit runs at once: how many fit in the time that one latency-bound group takes."""
        units, span, steps = self.device.compute_units, 2**22, 1024

        def time_ns(groups_each: int) -> int:
            return min(self.chase_ns(steps, span, units * groups_each, group, held_bytes) for _ in range(3))

        time_ns(16)
        alone, fits, too_many = time_ns(1), 1, 129
        while too_many - fits > 1:
            middle = (fits + too_many) // 2
            fits, too_many = (middle, too_many) if time_ns(middle) < 1.55 * alone else (fits, middle)
        return fits

    def cache(self) -> tuple[float, float]:
        """The last cache's rate and size. Drivers misreport the size, so find where the rate falls."""
        read_bytes = 2 * self.bytes if self.device.kind == "gpu" else self.bytes // 2
        groups = read_bytes // (64 * self.group)
        spans = [span for span in (2**power for power in range(20, 30)) if span <= self.bytes]
        rates = [read_bytes / self.best_ns("sweep", groups, self.group, span // 16 - 1) for span in spans]
        faster = [(rate, span) for rate, span in zip(rates, spans, strict=True) if rate > 1.25 * rates[-1]]
        return faster[-2:][0][0] if faster else rates[0], faster[-1][1] if faster else spans[0]

    def rates(self) -> Rates:
        small = min(32, self.group)
        vectors = self.bytes // 32
        cache_rate, cache_bytes = self.cache()
        return Rates(
            launch_us=self.best_ns("idle", 1, small) / 1000,
            groups_per_ns=1 / self.each_ns(lambda groups: self.run_ns("idle", groups, small), 1024),
            memory_bytes_per_ns=self.bytes / self.best_ns("copy", vectors // self.group, self.group, vectors),
            cache_bytes_per_ns=cache_rate,
            cache_bytes=cache_bytes,
            cached_loads_per_ns=self.per_ns("cached_loads"),
            local_loads_per_ns=self.per_ns("local_loads"),
            memory_latency_ns=self.each_ns(lambda steps: self.chase_ns(steps, self.bytes)),
            cache_latency_ns=self.each_ns(lambda steps: self.chase_ns(steps, 2**20)),
            nearest_latency_ns=self.each_ns(lambda steps: self.chase_ns(steps, 2**12)),
            local_latency_ns=self.each_ns(lambda steps: self.run_ns("local_chase", 1, 1, steps)),
            barrier_ns=self.each_ns(lambda rounds: self.run_ns("barriers", 1, self.group, rounds)) / 2,
            plain_ops_per_ns=self.per_ns("plain_ops"),
            special_ops_per_ns=self.per_ns("special_ops"),
            double_ops_per_ns=self.per_ns("double_ops") if "double_ops" in self.kernels else 0,
            resident_items=self.resident(self.group) * self.group,
            resident_groups=self.resident(small),
            resident_local_bytes=round((self.resident(small, _HELD_BYTES) + 0.5) * _HELD_BYTES),
        )
