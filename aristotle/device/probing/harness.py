"""What every probe needs: building, launching, checking and timing."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import ArrayLike, NDArray

from aristotle.device.measure.devices import OpenCLDevice, build_kernels, context_of, kernel_files
from aristotle.device.measure.groups import GroupLimits, device_limits, kernel_limits
from aristotle.device.measure.timing import Launch
from aristotle.store.probes import VariantResult

Figures = dict[str, Any]
Words = NDArray[np.uint32]

_LONG_ENOUGH_NS = 1e6
_MOST_ROUNDS = 2**20
_REPEATS = 5
_FEWEST_SAMPLES = 5
_MOST_SAMPLES = 2000


class UnsupportedError(Exception):
    """The device was asked for a feature, and refused."""


class WrongResultError(Exception):
    pass


def attempt(variant: str, measure: Callable[..., Figures], *arguments: Any) -> VariantResult:
    try:
        return VariantResult(variant, "ok", measure(*arguments))
    except UnsupportedError as error:
        return VariantResult(variant, "unsupported", {}, str(error))
    except (WrongResultError, cl.Error) as error:
        return VariantResult(variant, "failed", {}, cause(error))


def cause(error: Exception) -> str:
    """A build's first error, or else the first line."""
    found = re.search(r"(?:error|fatal)\s*: (?:\S+:\d+:\d+\S* ?(?:<[^>]*>: )?)?(.+)", str(error))
    return (found[1] if found else str(error).partition("\n")[0])[:300]


def expect(found: ArrayLike, wanted: ArrayLike, what: str) -> None:
    if not np.array_equal(found, wanted):
        raise WrongResultError(f"wrong {what}")


def kernel_text(*names: str) -> str:
    return kernel_files(*(f"probe_{name}.cl" for name in names))


class ProbeHarness:
    def __init__(self, found: OpenCLDevice, profiles: bool = False) -> None:
        """A queue that profiles has dearer launches, so only probes that use the device's clock ask for one."""
        self.device, self.handle = found
        self.context = context_of(self.handle)
        properties: Any = cl.command_queue_properties.PROFILING_ENABLE if profiles else 0
        self.queue = cl.CommandQueue(self.context, properties=properties)
        self._limits: dict[cl.Kernel, GroupLimits] = {}

    def limits(self, kernel: cl.Kernel | None = None) -> GroupLimits:
        """This kernel's, or the most that any can have."""
        if kernel is not None and kernel not in self._limits:
            self._limits[kernel] = kernel_limits(kernel, self.handle)
        return device_limits(self.handle) if kernel is None else self._limits[kernel]

    def build(self, source: str, *options: str) -> dict[str, cl.Kernel]:
        return build_kernels(self.context, source, *options)

    def build_modern(self, source: str) -> dict[str, cl.Kernel]:
        """Source that uses features of OpenCL C 2.0, which are optional in 3.0."""
        standard = "CL3.0" if self.handle.version >= "OpenCL 3" else "CL2.0"
        try:
            return self.build(source, f"-cl-std={standard}")
        except cl.Error as error:
            raise UnsupportedError(f"does not build as {standard}: {cause(error)}") from None

    def zeros(self, words: int) -> cl.Buffer:
        """Filled by the device, since some drivers leave the host's data where it is until the first launch."""
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * words)
        cl.enqueue_fill_buffer(self.queue, buffer, np.zeros(1, np.uint32), 0, 4 * words).wait()
        return buffer

    def holding(self, values: Words) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    def read(self, buffer: cl.Buffer) -> Words:
        values = np.empty(buffer.size // 4, np.uint32)
        cl.enqueue_copy(self.queue, values, buffer)
        return values

    def launcher(self, kernel: cl.Kernel, grid: Sequence[int], group: Sequence[int], *arguments: Any) -> Launch:
        """Good until the kernel's next launcher is made. Plain integers go as `uint`."""
        if problem := self.limits(kernel).problem(group):
            raise UnsupportedError(problem)
        for position, value in enumerate(arguments):
            kernel.set_arg(position, np.uint32(value) if isinstance(value, int) else value)
        return partial(cl.enqueue_nd_range_kernel, self.queue, kernel, tuple(grid), tuple(group))


def round_ns(time_ns: Callable[[int], float]) -> float:
    """The time of one more round, at a number of rounds that dwarfs the launch."""
    rounds = 1
    while min(time_ns(rounds), time_ns(rounds)) < _LONG_ENOUGH_NS and rounds < _MOST_ROUNDS:
        rounds *= 4
    once, twice = np.min([(time_ns(rounds), time_ns(2 * rounds)) for _ in range(_REPEATS)], axis=0)
    return float(max(twice - once, twice / 4) / rounds)


def host_times_us(step: Callable[[], object], seconds: float, check: Callable[[], None] = lambda: None) -> list[float]:
    """By the host's clock, for about this long after one step to warm up. `check` follows each step, untimed."""
    step()
    check()
    times: list[float] = []
    deadline = perf_counter() + seconds
    while len(times) < _FEWEST_SAMPLES or (len(times) < _MOST_SAMPLES and perf_counter() < deadline):
        start = perf_counter()
        step()
        times.append((perf_counter() - start) * 1e6)
        check()
    return times


def added(first_item: ArrayLike, items: int, step: int, rounds: int) -> Words:
    """What `items` work-items, `step` apart, leave in a counter by adding `item + round` in each round."""
    within = (step * items * (items - 1) // 2 * rounds + items * (rounds * (rounds - 1) // 2)) % 2**32
    return (np.asarray(first_item, np.uint64) * np.uint64(items * rounds) + np.uint64(within)).astype(np.uint32)
