"""The interface that the OpenCL and CUDA backends implement."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from aristotle.costmodel.occupancy.ptxas import PtxasReport
from aristotle.device.measure.timing import Launch
from aristotle.device.measure.watch import Reference
from aristotle.device.verify.job import Program
from aristotle.device.verify.records import Bytes
from aristotle.store.records import Device


class BufferSlice(NamedTuple):
    """Where a kernel's pointer points: `bytes` from `start` in an allocation."""

    memory: Any
    start: int
    bytes: int


class Backend(Protocol):
    """Each call is ordered after those before it. A failure is an AristotleError."""

    device: Device
    slot: str  # names its lock
    architecture: str | None  # such as sm_90, where the driver tells it

    def allocate(self, size: int) -> Any: ...

    def write(self, memory: Any, start: int, data: Bytes) -> None: ...

    def read(self, memory: Any, start: int, size: int) -> Bytes: ...

    def copy(self, source: Any, source_start: int, target: Any, target_start: int, size: int) -> None: ...

    def are_equal(self, first: Any, second: Any, size: int) -> bool: ...

    def prebuild(self, program: Program) -> None:
        """Does the slow part of `launcher`, which needs no turn on the device."""

    def launcher(self, program: Program, places: Mapping[str, BufferSlice], fuses: bool) -> Launch:
        """Builds it. Without `fuses`, the compiler may not contract a product and a sum into one operation."""

    def run(self, launch: Launch) -> None:
        """Once, to its end, with all its results in the places."""

    def resources(self, launch: Launch) -> PtxasReport | None:
        """What the compiler gave the kernel, where it tells."""

    def reference(self) -> Reference:
        """The kernel that shows whether the device is busy."""
