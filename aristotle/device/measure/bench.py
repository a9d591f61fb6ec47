"""One device's queue and buffers: runs generated kernels and checks what they write."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyopencl as cl

from aristotle.codegen.generate.buffers import Buffer, buffers
from aristotle.codegen.generate.reference import Expected
from aristotle.device.measure.devices import OpenCLDevice, build_kernels, kernel_files
from aristotle.device.measure.groups import GroupLimits, kernel_limits
from aristotle.device.measure.timing import Launch, profiling_queue
from aristotle.ir.kernel import Kernel


class Bench:
    def __init__(self, found: OpenCLDevice) -> None:
        self.device, self._handle = found
        self.queue = profiling_queue(found.handle)
        self._harness = self.build(kernel_files("prelude.cl", "harness.cl"))
        self._groups = {name: self.limits(function).line(256) for name, function in self._harness.items()}
        self._memory: dict[tuple[int, str], cl.Buffer] = {}
        self._holds: dict[tuple[int, str], tuple[str, int]] = {}
        self._last: tuple[Kernel, list[Buffer]] | None = None

    def build(self, source: str) -> dict[str, cl.Kernel]:
        return build_kernels(self.queue.context, source)

    def limits(self, function: cl.Kernel) -> GroupLimits:
        return kernel_limits(function, self._handle)

    def arguments(self, kernel: Kernel, outputs: str) -> list[cl.Buffer]:
        """Initialised buffers for the kernel. Its outputs go to the set that is named `outputs`."""
        return [
            self._initialised(buffer, slot, outputs if buffer.is_written else buffer.array.space)
            for slot, buffer in enumerate(self._buffers(kernel))
        ]

    def launcher(self, function: cl.Kernel, kernel: Kernel, arguments: Sequence[cl.Buffer]) -> Launch:
        sizes = [np.int32(kernel.sizes[arg]) for arg in sorted(kernel.runtime_args)]
        values: list[cl.Buffer | np.int32] = [*arguments, *sizes]
        for position, value in enumerate(values):
            function.set_arg(position, value)
        return partial(cl.enqueue_nd_range_kernel, self.queue, function, kernel.launch_grid, kernel.group)

    def differing(self, kernel: Kernel, first: Sequence[cl.Buffer], second: Sequence[cl.Buffer]) -> list[str]:
        """The output arrays that differ in any bit."""
        found = []
        for buffer, a, b in zip(self._buffers(kernel), first, second, strict=True):
            if buffer.is_written:
                differs = np.zeros(1, np.uint32)
                flag = self._upload(differs)
                self._run("compare", buffer.bytes // 4, a, b, np.uint32(buffer.bytes // 4), flag)
                cl.enqueue_copy(self.queue, differs, flag)
                found += [buffer.array.name] if differs[0] else []
        return found

    def mismatches(self, kernel: Kernel, arguments: Sequence[cl.Buffer], expected: Expected) -> int:
        found = np.zeros(len(expected.positions), expected.array.element.scalar_dtype)
        if not found.size:
            return 0
        memory, result = arguments[list(kernel.arrays).index(expected.array)], self._upload(found)
        positions = self._upload(np.ascontiguousarray(expected.positions))
        self._run("gather", found.size, memory, positions, np.uint32(found.size), np.uint32(found.itemsize), result)
        cl.enqueue_copy(self.queue, found, result)
        return expected.mismatches(found)

    def _buffers(self, kernel: Kernel) -> list[Buffer]:
        """Kept for the last kernel, since the device waits while they are worked out."""
        if not self._last or self._last[0] is not kernel:
            self._last = kernel, buffers(kernel)
        return self._last[1]

    def _initialised(self, buffer: Buffer, slot: int, role: str) -> cl.Buffer:
        key, element = (slot, role), buffer.array.element
        memory = self._memory.get(key)
        # Drivers hold a constant buffer's whole size against their limit, so those are never oversized.
        if memory is None or memory.size < buffer.bytes or (role == "constant" and memory.size > buffer.bytes):
            roomy = max(buffer.bytes, min(1 << (buffer.bytes - 1).bit_length(), self.device.buffer_bytes))
            size = buffer.bytes if role == "constant" else roomy
            memory = self._memory[key] = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)
            self._holds.pop(key, None)
        count = buffer.elements * element.lanes
        scalar, held = self._holds.get(key, ("", 0))
        if buffer.is_written or scalar != element.scalar or held < count:
            facts = (count, slot, element.bytes // element.lanes, element.is_float)
            self._run("initialise", count, memory, *map(np.uint32, facts))
            self._holds[key] = (element.scalar, count)
        return memory

    def _upload(self, values: np.ndarray) -> cl.Buffer:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    def _run(self, name: str, items: int, *arguments: cl.Buffer | np.uint32) -> None:
        function, group = self._harness[name], self._groups[name]
        for position, value in enumerate(arguments):
            function.set_arg(position, value)
        cl.enqueue_nd_range_kernel(self.queue, function, (-(-items // group) * group,), (group,))
