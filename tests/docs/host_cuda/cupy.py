"""A stand-in for CuPy on an H100, which compiles CUDA with g++ and runs it on host threads.

It runs only the blocks in one corner of the grid, and only at a kernel's first two launches. Its clock means nothing.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.device.verify.test_cuda import fake_cupy

cuda = fake_cupy(devices=1).cuda
_facts = cuda.runtime.getDeviceProperties(0) | {"name": b"NVIDIA H100 80GB HBM3", "multiProcessorCount": 132}
cuda.runtime.getDeviceProperties = lambda number: _facts


def _compare(grid, block, arguments):
    first, second, words, flag = arguments
    flag.memory[0] = not np.array_equal(first.memory[: 4 * words], second.memory[: 4 * words])


class _Kernel:
    shared_size_bytes, max_threads_per_block, _launches = 0, 1024, 0

    def __init__(self, code, name):
        code += f'\nextern "C" void launch(dim3 *shapes, void **arguments) {{ run({name}, shapes, arguments); }}'
        with tempfile.TemporaryDirectory() as folder:
            library, header = Path(folder, "kernel.so"), Path(__file__).with_name("threads.h")
            options = ["-std=c++20", "-shared", "-fPIC", "-pthread", "-include", header, "-o", library]
            subprocess.run(["g++", *options, "-x", "c++", "-"], input=code, text=True, check=True)
            self._launch = ctypes.CDLL(library).launch

    def __call__(self, grid, block, arguments, shared_mem):
        addresses = (ctypes.c_void_p * len(arguments))(*(argument.ctypes.data for argument in arguments))
        self._launches += 1
        if self._launches <= 2:
            self._launch((ctypes.c_uint * 6)(*grid, *block), addresses)


class RawModule:
    def __init__(self, *, code, options=(), name_expressions=None):
        self._code = code

    def get_function(self, name):
        return {"compare": _compare, "idle": lambda *_: None}.get(name) or _Kernel(self._code, name)
