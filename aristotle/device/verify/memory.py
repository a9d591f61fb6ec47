"""One buffer on the device, between two guard zones, with a copy of what the original kernel left in it."""

from typing import Any

import numpy as np

from aristotle.device.verify.backend import Backend, BufferSlice
from aristotle.device.verify.job import BufferArgument
from aristotle.device.verify.records import Bytes

# A multiple of every device's alignment for sub-buffers.
PAGE_BYTES = 4096


class GuardedBuffer:
    def __init__(self, backend: Backend, buffer: BufferArgument, seed: int, guard_bytes: int) -> None:
        self.buffer, self._backend = buffer, backend
        self.start, self.size = layout(buffer, guard_bytes)
        self._period = buffer.period(seed)
        self.working = backend.allocate(self.size)
        self.expected: Any = None if buffer.is_const else backend.allocate(self.size)
        self.restore()

    @property
    def place(self) -> BufferSlice:
        return BufferSlice(self.working, self.start, self.size - self.start)

    def restore(self) -> None:
        """One period comes from the host, and the device doubles it from there."""
        backend, room = self._backend, self.size - self.start
        if self.start:
            backend.write(self.working, 0, self.initial(0, self.start))
        backend.write(self.working, self.start, self._period[:room])
        done = len(self._period)
        while done < room:
            backend.copy(self.working, self.start, self.working, self.start + done, min(done, room - done))
            done *= 2
        for offset, data in self.buffer.pins:
            backend.write(self.working, self.start + offset, data)

    def initial(self, start: int, size: int) -> Bytes:
        """What a stretch of the allocation holds before any kernel runs, but for the pins."""
        return np.resize(np.roll(self._period, self.start - start), size)

    def keep(self) -> None:
        self._backend.copy(self.working, 0, self.expected, 0, self.size)

    def is_as_expected(self) -> bool:
        return self._backend.are_equal(self.working, self.expected, self.size)

    def are_guards_whole(self) -> bool:
        end = self.start + self.buffer.bytes
        zones = ((0, self.start - self.buffer.bytes_before), (end, self.size - end))
        return all(
            np.array_equal(self._backend.read(self.working, *zone), self.initial(*zone)) for zone in zones if zone[1]
        )


def layout(buffer: BufferArgument, guard_bytes: int) -> tuple[int, int]:
    """Where the kernel's pointer is in the allocation, and the allocation's size."""
    # A driver counts all of a constant buffer against its limit, and a variable has the size that it has.
    guard_bytes = 0 if buffer.is_constant or buffer.is_symbol else guard_bytes
    before, after = map(max, (buffer.bytes_before, buffer.bytes), buffer.room)
    start = -(-(before + guard_bytes) // PAGE_BYTES) * PAGE_BYTES
    return start, start + after + guard_bytes
