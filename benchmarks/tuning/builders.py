"""The backends of `verify`, made to compile before their process is given the device."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from uuid import uuid4

import pyopencl as cl

from aristotle.costmodel.occupancy.ptxas import PtxasReport, report_of
from aristotle.device.measure.devices import choose_device, find_devices
from aristotle.device.measure.groups import GroupLimits
from aristotle.device.measure.timing import Launch
from aristotle.device.verify.backend import BufferSlice
from aristotle.device.verify.cuda import CudaBackend, _CudaLaunch, _failing, _packed, options
from aristotle.device.verify.job import Program
from aristotle.device.verify.opencl import OpenCLBackend
from aristotle.errors import AristotleError
from aristotle.ir.tree import Input

_PROGRAMS_KEPT = 256
_DEFAULT_SHARED_BYTES = 48 * 1024
_HOLD_ROUNDS = 600  # about 0.4 ms on an H100
_KEPT_DEVICE_BYTES = 2**31


class OpenCLBuilder(OpenCLBackend):
    def __init__(self, wanted: str | None) -> None:
        super().__init__(find_devices()[choose_device(wanted)])
        self._build = lru_cache(_PROGRAMS_KEPT)(self._build)
        self._reference = self.reference() if self.device.kind == "gpu" else None

    def prebuild(self, program: Program) -> PtxasReport | None:
        built = self._build(program.source, True, program.most_registers)
        if not self.architecture:
            return None
        return _report(str(built.get_build_info(self.queue.device, cl.program_build_info.LOG)), program.kernel)

    def hold(self) -> None:
        """Keeps a GPU at work while the host queues the samples."""
        if self._reference:
            self._reference.launch(_HOLD_ROUNDS)

    def release(self) -> None:
        """OpenCL frees a buffer with its last reference."""


class CudaBuilder(CudaBackend):
    def __init__(self, wanted: str | None) -> None:
        super().__init__(wanted)
        self._loaded = lru_cache(_PROGRAMS_KEPT)(self._loaded)
        assert self._idle

    def prebuild(self, program: Program) -> PtxasReport | None:
        return self._loaded(program.source, program.kernel)[2]

    def launcher(self, program: Program, places: Mapping[str, BufferSlice], fuses: bool) -> Launch:
        module, function, _ = self._loaded(program.source, program.kernel)
        with _failing(f"prepare {program.kernel}"):
            program.refuse_group(GroupLimits(function.max_threads_per_block, self._group_sides).problem(program.group))
            if program.dynamic_local_bytes + function.shared_size_bytes > _DEFAULT_SHARED_BYTES:
                function.max_dynamic_shared_size_bytes = program.dynamic_local_bytes
            symbols = [(module.get_global(name), places[name]) for name in program.symbols]
        arguments = tuple(_packed(argument, places) for argument in program.arguments)
        return _CudaLaunch(self.cupy.cuda, self._idle, function, program, arguments, symbols)

    def hold(self) -> None:
        """Each launch has its own idle kernel before it."""

    def release(self) -> None:
        pool = self.cupy.get_default_memory_pool()
        if pool.total_bytes() > _KEPT_DEVICE_BYTES:
            pool.free_all_blocks()

    @cached_property
    def _idle(self) -> Any:
        with _failing("build the harness"):
            return self._harness["idle"]

    def _loaded(self, source: Input, kernel: str) -> tuple[Any, Any, PtxasReport | None]:
        cubin, entry, log = compile_cubin(source.text, kernel, self.architecture)
        # CuPy remembers a module by its path.
        with NamedTemporaryFile(suffix=f"{uuid4().hex}.cubin") as file, _failing(f"load {kernel}"):
            Path(file.name).write_bytes(cubin)
            module = self.cupy.RawModule(path=file.name)
            function = module.get_function(entry)
            return (
                module,
                function,
                _report(log, kernel)
                or PtxasReport(function.num_regs, function.shared_size_bytes, 0, function.local_size_bytes),
            )


def compile_cubin(code: str, kernel: str, architecture: str) -> tuple[bytes, str, str]:
    """The cubin, the kernel's mangled name and ptxas's report. It needs no GPU. The options are those of `verify`."""
    from cupy.cuda import get_cuda_path, nvrtc

    flags = [*options(fuses=True), "-ftz=true", "--std=c++17", f"-arch={architecture}", "--ptxas-options=-v"]
    flags += [f"-I{get_cuda_path()}/include"] if get_cuda_path() else []
    program = nvrtc.createProgram(code, "variant.cu", (), ())
    try:
        nvrtc.addNameExpression(program, kernel)
        nvrtc.compileProgram(program, flags)
        # CuPy drops the last byte, which it takes for the end of a string.
        return nvrtc.getCUBIN(program) + b"\0", nvrtc.getLoweredName(program, kernel), nvrtc.getProgramLog(program)
    except nvrtc.NVRTCError:
        errors = [line for line in nvrtc.getProgramLog(program).splitlines() if "error" in line]
        raise AristotleError(f"NVRTC rejects the kernel: {'; '.join(errors[:3])}") from None
    finally:
        nvrtc.destroyProgram(program)


def _report(log: str, kernel: str) -> PtxasReport | None:
    try:
        return report_of(log, kernel)
    except AristotleError:
        return None


Builder = OpenCLBuilder | CudaBuilder


def open_builder(language: str, wanted: str | None) -> Builder:
    return OpenCLBuilder(wanted) if language == "opencl" else CudaBuilder(wanted)
