"""Running CUDA kernels, through CuPy and NVRTC."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache
from importlib import import_module
from typing import Any, NamedTuple, cast

import numpy as np

from aristotle.costmodel.occupancy.ptxas import PtxasReport
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.lock import pci_slot
from aristotle.device.measure.reference import GROUP, GROUPS_PER_UNIT, OPS_PER_ROUND
from aristotle.device.measure.timing import Launch
from aristotle.device.measure.watch import Reference
from aristotle.device.verify.backend import BufferSlice
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.job import Argument, Program
from aristotle.device.verify.records import Bytes
from aristotle.errors import AristotleError, InputError, quoted
from aristotle.ir.tree import Input
from aristotle.store.records import Device

NO_CUPY = "running CUDA needs CuPy: install Aristotle's `cuda` extra, or `pip install cupy-cuda12x` for CUDA 12"
HARNESS = """
extern "C" __global__ void compare(const unsigned *a, const unsigned *b, unsigned long long words, unsigned *differs) {
    unsigned long long i = blockIdx.x * 256ull + threadIdx.x;
    if (i < words && a[i] != b[i]) *differs = 1;
}
extern "C" __global__ void idle(long long cycles) {
    long long start = clock64();
    while (clock64() - start < cycles) {}
}"""
# As `plain_ops` in kernels/probes.cl, so that its rate is the one that a platform has stored.
REFERENCE = """
extern "C" __global__ void plain_ops(unsigned *data, unsigned rounds) {
    float value = threadIdx.x;
    for (unsigned round = 0; round < rounds; round++) {
        #pragma unroll
        for (unsigned i = 0; i < 16; i++) value = value * 0.999f + 0.01f;
    }
    if (value < 0) data[0] = 1;
}"""
# About 0.2 ms, in which the host queues a launch and both its events. Else they would time the host too.
_IDLE_CYCLES = 400_000
_DEFAULT_SHARED_BYTES = 48 * 1024
_LONGEST_LOG = 1500
_PROGRAMS_KEPT = 512


class CudaBackend:
    def __init__(self, wanted: str | None) -> None:
        try:
            self.cupy = import_module("cupy")
        except ImportError:
            raise AristotleError(NO_CUPY) from None
        runtime = self.cupy.cuda.runtime
        with _failing("find an NVIDIA GPU and its driver"):
            found = [_facts(runtime, number) for number in range(runtime.getDeviceCount())]
            number = _choose(found, wanted)
            runtime.setDevice(number)
            facts = runtime.getDeviceProperties(number)
        self.device = found[number]
        self.slot = pci_slot(facts["pciDomainID"], facts["pciBusID"], facts["pciDeviceID"])
        self._group_sides = tuple(facts["maxThreadsDim"])
        self.architecture: str | None = f"sm_{facts['major']}{facts['minor']}"
        self._built = lru_cache(_PROGRAMS_KEPT)(self._build)

    def allocate(self, size: int) -> Any:
        with _failing("allocate a buffer"):
            return self.cupy.cuda.alloc(size)

    def write(self, memory: Any, start: int, data: Bytes) -> None:
        with _failing("fill a buffer"):
            (memory + start).copy_from_host(data.ctypes.data, data.nbytes)

    def read(self, memory: Any, start: int, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        with _failing("read a buffer"):
            (memory + start).copy_to_host(data.ctypes.data, size)
        return data

    def copy(self, source: Any, source_start: int, target: Any, target_start: int, size: int) -> None:
        with _failing("fill a buffer"):
            (target + target_start).copy_from_device(source + source_start, size)

    def are_equal(self, first: Any, second: Any, size: int) -> bool:
        words, rest, flag = size // 4, min(size, 4), self.allocate(4)
        self.write(flag, 0, np.zeros(4, np.uint8))
        with _failing("compare the outputs"):
            self._harness["compare"]((words // 256 + 1,), (256,), (first, second, np.uint64(words), flag))
        ends = [self.read(memory, size - rest, rest).tobytes() for memory in (first, second)]
        return not self.read(flag, 0, 4).any() and ends[0] == ends[1]

    def prebuild(self, program: Program) -> None:
        self._built(program.source, program.kernel, True, program.most_registers)

    def _build(self, source: Input, kernel: str, fuses: bool, most_registers: int) -> tuple[Any, Any]:
        """The module and its function."""
        code = device_code(source, kernel)
        # It makes NVRTC instantiate the kernel and tell its mangled name.
        expression = kernel.replace("(anonymous namespace)::", "")
        with _failing(f"build {kernel}"):
            cap = (f"--maxrregcount={most_registers}",) if most_registers else ()
            module = self.cupy.RawModule(code=code, options=options(fuses) + cap, name_expressions=[expression])
            self._harness  # noqa: B018
            return module, module.get_function(expression)

    def launcher(self, program: Program, places: Mapping[str, BufferSlice], fuses: bool) -> Launch:
        module, function = self._built(program.source, program.kernel, fuses, program.most_registers)
        with _failing(f"build {program.kernel}"):
            program.refuse_group(GroupLimits(function.max_threads_per_block, self._group_sides).problem(program.group))
            if program.dynamic_local_bytes + function.shared_size_bytes > _DEFAULT_SHARED_BYTES:
                function.max_dynamic_shared_size_bytes = program.dynamic_local_bytes
            idle = self._harness["idle"]
        symbols = []
        for name in program.symbols:
            with _failing(f"find the variable {name}, which must be outside any namespace"):
                symbols.append((module.get_global(name), places[name]))
        arguments = tuple(_packed(argument, places) for argument in program.arguments)
        launch = _CudaLaunch(self.cupy.cuda, idle, function, program, arguments, symbols)
        self._set(launch)
        return cast(Launch, launch)

    def run(self, launch: Launch) -> None:
        cuda_launch = cast(_CudaLaunch, launch)
        self._set(cuda_launch)
        cuda_launch().wait()
        for symbol, buffer in cuda_launch.symbols:
            self.copy(symbol, 0, *buffer)

    def resources(self, launch: Launch) -> PtxasReport:
        function = cast(_CudaLaunch, launch).function
        with _failing("report the kernel's registers and shared memory"):
            return PtxasReport(function.num_regs, function.shared_size_bytes, barriers=0, spilled_bytes=0)

    def reference(self) -> Reference:
        groups, data = self.device.compute_units * GROUPS_PER_UNIT, self.allocate(4)
        with _failing("build the reference kernel"):
            function = self.cupy.RawModule(code=REFERENCE).get_function("plain_ops")
            idle = self._harness["idle"]
        program = Program(Input(REFERENCE, "cuda"), "plain_ops", (groups * GROUP, 1, 1), (GROUP, 1, 1), ())

        def launch(rounds: int) -> Any:
            return _CudaLaunch(self.cupy.cuda, idle, function, program, (data, np.uint32(rounds)), [])()

        return Reference(launch, OPS_PER_ROUND * groups * GROUP)

    def _set(self, launch: "_CudaLaunch") -> None:
        for symbol, (memory, start, size) in launch.symbols:
            self.copy(memory, start, symbol, 0, size)

    @cached_property
    def _harness(self) -> dict[str, Any]:
        module = self.cupy.RawModule(code=HARNESS)
        return {name: module.get_function(name) for name in ("compare", "idle")}


class _Profile(NamedTuple):
    start: int
    end: int


class _Timed:
    """Two CUDA events, with as much of an OpenCL event as timing reads."""

    def __init__(self, cuda: Any) -> None:
        self._cuda, self.start, self.end = cuda, cuda.Event(), cuda.Event()

    def wait(self) -> None:
        with _failing("run the kernel"):
            self.end.synchronize()

    @property
    def profile(self) -> _Profile:
        return _Profile(0, round(self._cuda.get_elapsed_time(self.start, self.end) * 1e6))


class _CudaLaunch(NamedTuple):
    cuda: Any
    idle: Any
    function: Any
    program: Program
    arguments: tuple[Any, ...]
    symbols: list[tuple[Any, BufferSlice]]

    def __call__(self) -> _Timed:
        program = self.program
        with _failing(f"launch {program.kernel} in blocks of {'x'.join(map(str, program.group))}"):
            timed = _Timed(self.cuda)
            self.idle((1,), (1,), (np.int64(_IDLE_CYCLES),))
            timed.start.record()
            self.function(program.groups, program.group, self.arguments, shared_mem=program.dynamic_local_bytes)
            timed.end.record()
        return timed


def options(fuses: bool) -> tuple[str, ...]:
    # A class that the kernel uses can have methods for the host, which NVRTC would otherwise refuse.
    return ("-w", "-default-device") if fuses else ("-w", "-default-device", "--fmad=false")


def _packed(argument: Argument, places: Mapping[str, BufferSlice]) -> Any:
    """CuPy passes a NumPy array of one element by value, whatever its type."""
    data = bytearray(argument.data or b"\0")
    for offset, name in argument.pointers:
        data[offset : offset + 8] = np.uint64(places[name].memory.ptr + places[name].start).tobytes()
    return np.frombuffer(data, f"V{len(data)}")


def _facts(runtime: Any, number: int) -> Device:
    facts = runtime.getDeviceProperties(number)
    return Device(
        name=facts["name"].decode(errors="replace").strip(),
        kind="gpu",
        compute_units=facts["multiProcessorCount"],
        driver=str(runtime.driverGetVersion()),
        runtime="CUDA",
        processor="",
        local_bytes=facts["sharedMemPerBlock"],
        group_items=facts["maxThreadsPerBlock"],
        memory_bytes=facts["totalGlobalMem"],
        buffer_bytes=facts["totalGlobalMem"],
        has_doubles=True,
    )


def _choose(found: list[Device], wanted: str | None) -> int:
    if not found:
        raise AristotleError("CUDA finds no NVIDIA GPU on this machine")
    if wanted is None or wanted in map(str, range(len(found))):
        return int(wanted or 0)
    matches = [number for number, device in enumerate(found) if wanted.lower() in f"{device.name} gpu".lower()]
    if len({found[number] for number in matches}) != 1:
        listing = "; ".join(f"{number}: {device.name}" for number, device in enumerate(found))
        raise InputError("device", f"{quoted(wanted)} does not name one CUDA device; give a number ({listing})")
    return matches[0]


@contextmanager
def _failing(action: str) -> Iterator[None]:
    try:
        yield
    except AristotleError:
        raise
    except Exception as error:  # CuPy's errors share no other base
        raise AristotleError(f"CUDA could not {action}: {str(error).strip()[:_LONGEST_LOG]}") from None
