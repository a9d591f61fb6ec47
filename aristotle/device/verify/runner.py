"""A job on a device, in this process: its buffers are made once, and any number of variants run on them."""

from collections.abc import Callable
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from aristotle.device.measure.timing import CPU_PRECISION, GPU_PRECISION, Launch, Precision, time_pair
from aristotle.device.verify.backend import Backend, BufferSlice
from aristotle.device.verify.differences import Difference, difference
from aristotle.device.verify.job import Program, VerifyJob
from aristotle.device.verify.memory import GuardedBuffer, layout
from aristotle.device.verify.records import Bytes, columns
from aristotle.errors import AristotleError
from aristotle.ir.tree import Language
from aristotle.store.records import Timing

GUARD_BYTES = 2**16
_PIECE_BYTES = 2**22

# `contracted`: the same bits once neither kernel may fuse a product and a sum. `close`: within the tolerance.
# `unrepeatable`: the original differs from itself, so nothing can be said.
Status = Literal["identical", "contracted", "close", "different", "unrepeatable"]


class Comparison(NamedTuple):
    status: Status
    differences: tuple[Difference, ...] = ()

    @property
    def is_same(self) -> bool:
        return self.status in ("identical", "contracted", "close")


def open_backend(language: Language, device: str | None = None) -> Backend:
    """`device` is a number or part of a name. One backend can serve many runners."""
    if language == "opencl":
        from aristotle.device.measure.devices import choose_device, find_devices
        from aristotle.device.verify.opencl import OpenCLBackend

        number = choose_device(device)
        return OpenCLBackend(find_devices()[number])
    from aristotle.device.verify.cuda import CudaBackend

    return CudaBackend(device)


class Runner:
    """With no `guard_bytes`, buffers end where the accesses do, as a checker such as Oclgrind needs."""

    def __init__(self, job: VerifyJob, backend: Backend, guard_bytes: int = GUARD_BYTES) -> None:
        self.job, self.backend = job, backend
        self._refuse_oversized(guard_bytes)
        self.memories = {buffer.name: GuardedBuffer(backend, buffer, job.seed, guard_bytes) for buffer in job.buffers}
        # A place that is added here is neither restored nor compared.
        self.places: dict[str, BufferSlice] = {name: memory.place for name, memory in self.memories.items()}
        self._checked = [memory for memory in self.memories.values() if not memory.buffer.is_const]
        self._launchers: dict[tuple[Program, bool], Launch] = {}
        self._expected_with: bool | None = None  # whether the run that gave the expected outputs could fuse
        self._is_touched = False

    def run(self, program: Program, fuses: bool = True) -> None:
        """Once, on fresh inputs."""
        launch = self.launcher(program, fuses)
        for memory in self._checked if self._is_touched else ():
            memory.restore()
        self._is_touched = True
        self.backend.run(launch)

    def adopt(self, program: Program) -> None:
        """It is the original from now on."""
        self.job, self._expected_with = self.job._replace(original=program), None

    def read(self, name: str) -> Bytes:
        """An array as the last run left it."""
        memory = self.memories[name]
        return self.backend.read(memory.working, memory.start, memory.buffer.bytes)

    def compare(
        self, variant: Program, tolerance: float = 0, on_difference: Callable[[], None] | None = None
    ) -> Comparison:
        """Every array and guard zone against the original's. `tolerance` is relative, and for floats alone.

        `on_difference` is called before the further runs that tell what kind of difference it is.
        """
        found = self._differences(variant, fuses=True)
        if not found:
            return Comparison("identical")
        if tolerance and not (beyond := self._found(tolerance)):
            return Comparison("close", found)
        found = beyond if tolerance else found
        if on_difference:
            on_difference()
        if not any(differing.is_outside for differing in found):
            self.run(self.job.original)
            if again := self._found(tolerance):
                return Comparison("unrepeatable", again)
            # Rounding can also change an integer, such as the nearest centre's number.
            if not self._differences(variant, fuses=False):
                return Comparison("contracted", found)
        return Comparison("different", found)

    def time(self, variant: Program, precision: Precision | None = None) -> Timing:
        """The original, as `naive`, and the variant, as `staged`, run in turn."""
        precision = precision or (GPU_PRECISION if self.backend.device.kind == "gpu" else CPU_PRECISION)
        self.run(self.job.original)
        return time_pair(self.launcher(self.job.original), self.launcher(variant), precision)

    def launcher(self, program: Program, fuses: bool = True) -> Launch:
        if (program, fuses) not in self._launchers:
            self._launchers[program, fuses] = self.backend.launcher(program, self.places, fuses)
        return self._launchers[program, fuses]

    @cached_property
    def is_telling(self) -> bool:
        """Whether the original stores any finite number. If it does not, equal outputs prove little."""
        self._expect(fuses=self._expected_with is not False)
        for memory in (memory for memory in self._checked if memory.buffer.is_written):
            dtype, end = memory.buffer.dtype, memory.start + memory.buffer.bytes
            step = -(-_PIECE_BYTES // dtype.itemsize) * dtype.itemsize
            for start in range(memory.start, end, step):
                piece = start, min(step, end - start)
                sides = (self.backend.read(memory.expected, *piece), memory.initial(*piece))
                for (_, after), (_, before) in zip(*(columns(side, dtype) for side in sides), strict=True):
                    if ((after != before) & np.isfinite(after)).any():
                        return True
        return False

    def _expect(self, fuses: bool) -> None:
        if self._expected_with is fuses:
            return
        self.run(self.job.original, fuses)
        for memory in self._checked:
            if not memory.are_guards_whole():
                name = memory.buffer.name
                raise AristotleError(
                    f"the original stores outside {name}; give the whole array with --input {name}=FILE.npy"
                )
            memory.keep()
        self._expected_with = fuses

    def _differences(self, variant: Program, fuses: bool) -> tuple[Difference, ...]:
        self._expect(fuses)
        self.run(variant, fuses)
        return self._found(0)

    def _found(self, tolerance: float) -> tuple[Difference, ...]:
        """Between what the last run left and what is expected."""
        found = []
        for memory in (memory for memory in self._checked if not memory.is_as_expected()):
            ours, theirs = (self.backend.read(side, 0, memory.size) for side in (memory.expected, memory.working))
            found.append(difference(memory.buffer, memory.start, ours, theirs, tolerance))
        return tuple(filter(None, found))

    def _refuse_oversized(self, guard_bytes: int) -> None:
        device, total = self.backend.device, 0
        for buffer in self.job.buffers:
            size = layout(buffer, guard_bytes)[1]
            total += size * (1 if buffer.is_const else 2)
            if size > device.buffer_bytes or total > device.memory_bytes:
                problem = f"{buffer.name} takes {size / 2**20:,.0f} MiB, and {device.name} has no room for it"
                raise AristotleError(f"{problem}; give smaller sizes with --arg and --grid")
