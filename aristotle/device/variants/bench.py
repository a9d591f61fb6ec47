"""One kernel's buffers on the device, where many variants are checked and timed without reading a buffer back."""

from collections.abc import Callable
from functools import cache
from statistics import median_low
from time import perf_counter
from typing import Literal

import numpy as np

from aristotle.device.measure.timing import Launch, duration_ns
from aristotle.device.verify.backend import Backend, BufferSlice
from aristotle.device.verify.job import Argument, BufferArgument, Program, VerifyJob
from aristotle.device.verify.memory import GuardedBuffer
from aristotle.device.verify.runner import GUARD_BYTES
from aristotle.ir.tree import Input, Language

# `close`: floats within 0.01%, as when the compiler fuses other products and sums.
Agreement = Literal["identical", "close", "wrong"]

_SECONDS_PER_TIMING = 0.004
_MOST_SAMPLES = 7
_GROUP = 128
_WORDS_PER_ITEM = 8

_COMPARE = """
KERNEL void compare(GLOBAL const BITS *a, GLOBAL const BITS *b, LONG count, GLOBAL int *found) {
    for (LONG i = FIRST; i < count; i += STEP) {
        if (a[i] == b[i]) continue;
        NUMBER x = ((GLOBAL const NUMBER *)a)[i], y = ((GLOBAL const NUMBER *)b)[i];
        found[IS_CLOSE ? 0 : 1] = 1;
    }
}"""
_WORDS = {
    "opencl": {"KERNEL": "__kernel", "GLOBAL": "__global", "LONG": "long"}
    | {"FIRST": "get_global_id(0)", "STEP": "get_global_size(0)"},
    "cuda": {"KERNEL": "__global__", "GLOBAL": "", "LONG": "long long"}
    | {"FIRST": "(blockIdx.x * blockDim.x + threadIdx.x)", "STEP": "(gridDim.x * blockDim.x)"},
}
# Sums that cancel are held against 0.1, since the inputs are from 0.06 to 1.
_IS_CLOSE = "((x != x && y != y) || fabs(x - y) <= 1e-4f * (fabs(x) + 0.1f))"
# By the bytes of an element: bytes that must be equal, floats, and doubles.
_ELEMENTS = {
    1: {"BITS": "char", "NUMBER": "char", "IS_CLOSE": "0"},
    4: {"BITS": "int", "NUMBER": "float", "IS_CLOSE": _IS_CLOSE},
    8: {"BITS": "LONG", "NUMBER": "double", "IS_CLOSE": _IS_CLOSE},
}


def comparer(language: Language, buffer: BufferArgument, size: int = 0) -> Program:
    """The kernel that compares `size` bytes of two copies of this buffer."""
    kinds = {buffer.dtype[field].str for field in buffer.dtype.names or ()}
    element = 4 if kinds == {"<f4"} else 8 if kinds == {"<f8"} else 1
    count = size // element
    first, second, found = (Argument(name, bytes(8), ((0, name),)) for name in ("expected", "working", "found"))
    grid = count // _WORDS_PER_ITEM + 1, 1, 1
    arguments = first, second, Argument("count", np.int64(count).tobytes()), found
    return Program(_compare_source(language, element), "compare", grid, (_GROUP, 1, 1), arguments)


@cache
def _compare_source(language: Language, element: int) -> Input:
    macros = "".join(f"#define {name} {text}\n" for name, text in (_WORDS[language] | _ELEMENTS[element]).items())
    return Input(macros + _COMPARE, language)


class VariantBench:
    def __init__(self, job: VerifyJob, backend: Backend) -> None:
        self._backend = backend
        memories = [GuardedBuffer(backend, buffer, job.seed, GUARD_BYTES) for buffer in job.buffers]
        self._places = {memory.buffer.name: memory.place for memory in memories}
        self._checked = [memory for memory in memories if not memory.buffer.is_const]
        self._found = backend.allocate(8)
        self._comparers = [self._comparer(job.original.source.language, memory) for memory in self._checked]
        backend.run(self.launcher(job.original))
        for memory in self._checked:
            memory.keep()

    def launcher(self, program: Program) -> Launch:
        return self._backend.launcher(program, self._places, True)

    def measure(self, launch: Launch, hold: Callable[[], None]) -> tuple[Agreement, float]:
        """With the median time in microseconds. The cache is warm."""
        backend = self._backend
        for memory in self._checked:
            memory.restore()
        backend.write(self._found, 0, np.zeros(8, np.uint8))
        start = perf_counter()
        backend.run(launch)
        count = int(np.clip(_SECONDS_PER_TIMING / (perf_counter() - start), 2, _MOST_SAMPLES))
        for compare in self._comparers:
            backend.run(compare)
        is_close, is_wrong = backend.read(self._found, 0, 8).view(np.int32)
        hold()
        events = [launch() for _ in range(count)]
        samples = [duration_ns(event) / 1000 for event in events]
        agreement: Agreement = "wrong" if is_wrong else "close" if is_close else "identical"
        return agreement, median_low(samples)

    def _comparer(self, language: Language, memory: GuardedBuffer) -> Launch:
        places = {name: BufferSlice(getattr(memory, name), 0, memory.size) for name in ("expected", "working")}
        places["found"] = BufferSlice(self._found, 0, 8)
        return self._backend.launcher(comparer(language, memory.buffer, memory.size), places, True)
