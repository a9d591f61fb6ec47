"""No GPU is needed: CuPy is stood in for by host memory, and by Python functions for the kernels."""

import ctypes
import re
import sys
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from aristotle.device.verify.cuda import CudaBackend
from aristotle.device.verify.device_code import device_code
from aristotle.device.verify.preparing import make_job
from aristotle.device.verify.runner import Runner
from aristotle.errors import AristotleError
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import Input
from tests.device.verify.kernels import analysis_of

PROGRAM = """#include <vector>
#include "shared.h"
/* two
   lines */
using namespace std;
static vector<float> weights(9);
int width;
namespace filters {
struct Box { float *data; int width; };
__device__ Box operator+(Box a, Box b) { return a; }
template <int R = 2> __global__ void __launch_bounds__(256) blur(Box box, uint8_t k) {
    box.data[threadIdx.x] = SCALED(FLT_MAX) + weight(box.width);
}
__global__ void unused(float *a) { cudaOops(a); }
}
float weight(vector<int> all) { return '}'; }
int main() {
#ifdef FAST
    filters::blur<2><<<1, 32>>>({}, "}");
#endif
}
"""
HEADER = """#pragma once
#include <cstdio>
#define BOTH __host__ __device__
#define SCALED(v) (scale * (v))
const float scale = 2;
inline BOTH float weight(int at) { return at; }
"""


def test_nvrtc_gets_the_kernel_and_what_it_names(write):
    write("shared.h", HEADER)
    code = device_code(Input(PROGRAM, "cuda", str(write("blur.cu", PROGRAM).absolute()), ("FAST",)), "filters::blur<2>")
    assert not [word for word in ("#include", "vector", "std", "main", "<<<", "unused") if word in code]
    unit = parse(Input(code, "cuda", instances=("blur<2>",)))
    assert not unit.problems and [first_problem(kernel, unit) for kernel in unit.kernels] == [None]
    assert code.partition('#line 3 "blur.cu"\n')[2].splitlines()[12 - 3].lstrip().startswith("box.data")


@pytest.mark.parametrize("attribute", ["__cluster_dims__(2, 1, 1)", "__maxnreg__(64)"])
def test_an_attribute_is_not_taken_for_the_kernels_name(attribute):
    assert "a[0] = 1" in device_code(Input(f"__global__ void {attribute} k(int *a) {{ a[0] = 1; }}", "cuda"), "k")


@pytest.mark.parametrize("instance", ["k<far, n::Side::left>", "k<(Way)7, n::Side::right>"])
def test_an_instance_is_named_as_a_compiler_takes_it(instance):
    text = """enum Way { near, far = 4 }; namespace n { enum class Side { left, right }; }
    template <Way way, n::Side side> __global__ void k(int *a) { a[0] = way; }"""
    assert [each.function.name for each in parse(Input(text, "cuda", instances=(instance,))).kernels] == [instance]


def test_nvrtc_gets_stand_ins_for_the_hosts_headers():
    text = """#include <cub/cub.cuh>
    #include <curand_kernel.h>
    #include <cublas_v2.h>
    typedef void (*callback)(int64_t at, float *value);
    __global__ void k(__nv_bfloat16 *a, std::uint32_t *b, int64_t n, callback unused) {
        register float least = std::numeric_limits<float>::max();
        a[n] = std::abs(least);
    }"""
    code = device_code(Input(text, "cuda"), "k")
    assert re.findall(r"#include <(.*)>", code) == ["cuda_bf16.h", "cuda/std/limits", "cuda/std/type_traits"]
    for line in ("long int64_t;", "#define register", "unsigned uint32_t; }", "using ::abs;", "::numeric_limits; }"):
        assert line in code
    assert "#include <curand_kernel.h>" in device_code(Input(text.replace("least);", "curand(b));"), "cuda"), "k")


def floats(address, length):
    return np.ctypeslib.as_array((ctypes.c_float * length).from_address(address))


class Pointer:
    def __init__(self, memory, offset=0):
        self.memory, self.offset, self.ptr = memory, offset, memory.ctypes.data + offset

    def __add__(self, offset):
        return Pointer(self.memory, self.offset + offset)

    def copy_from_host(self, address, size):
        assert isinstance(address, int) and self.offset + size <= len(self.memory)
        ctypes.memmove(self.ptr, address, size)

    def copy_from_device(self, source, size):
        self.copy_from_host(source.ptr, size)

    def memset(self, value, size):
        ctypes.memset(self.ptr, value, size)

    def copy_to_host(self, address, size):
        ctypes.memmove(address, self.ptr, size)


class Module:
    def __init__(self, *, code, options=(), name_expressions=None):
        self.code, self.mask = code, Pointer(np.zeros(12, np.uint8))

    def get_global(self, name):
        return {"mask": self.mask}[name]

    def get_function(self, name):
        def compare(grid, block, args):
            first, second, words, flag = args
            flag.memory[0] = not np.array_equal(first.memory[: 4 * words], second.memory[: 4 * words])

        def scale(grid, block, args, shared_mem):
            assert (grid, block, shared_mem) == ((4, 1, 1), (16, 1, 1), 64) and all(own.size == 1 for own in args)
            length, address = np.frombuffer(args[0].tobytes(), "i4,i4,u8")[0].item()[::2]
            floats(address, length)[:] *= floats(self.mask.ptr, 3)[2 - ("mask[1]" in self.code)]

        scale.shared_size_bytes, scale.max_threads_per_block = 0, 512
        return {"compare": compare, "idle": lambda *_: None, "scale": scale}[name]


class Event:
    clock = count()

    def record(self):
        self.time = next(self.clock)

    def synchronize(self):
        pass


def fake_cupy(devices):
    facts = dict.fromkeys(("multiProcessorCount", "sharedMemPerBlock", "maxThreadsPerBlock", "totalGlobalMem"), 2**30)
    facts |= {"pciDomainID": 0, "pciBusID": 0x3B, "pciDeviceID": 6, "maxThreadsDim": (1024, 1024, 64)}
    runtime = SimpleNamespace(
        getDeviceCount=lambda: devices,
        getDeviceProperties=lambda number: {"name": b"Paper GPU", "major": 9, "minor": 0, **facts},
        driverGetVersion=lambda: 13000,
        setDevice=lambda number: None,
        deviceSynchronize=lambda: None,
    )
    cuda = SimpleNamespace(
        runtime=runtime,
        alloc=lambda size: Pointer(np.zeros(size, np.uint8)),
        Event=Event,
        get_elapsed_time=lambda start, end: (end.time - start.time) * 0.5,
    )
    return SimpleNamespace(cuda=cuda, RawModule=Module)


def test_records_variables_and_shared_memory_reach_the_launch(monkeypatch):
    text = """__constant__ float mask[3];
    struct Row { int n; float *data; };
    __global__ void scale(Row row) {
        extern __shared__ float own[];
        int x = blockIdx.x * blockDim.x + threadIdx.x;
        own[threadIdx.x] = mask[2];
        if (x < row.n) row.data[x] *= own[threadIdx.x];
    }"""
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy(devices=1))
    inputs = {"mask": np.array([1, 2, 3], np.float32), "row.data": np.arange(50, dtype=np.float32)}
    runner = Runner(make_job(analysis_of(text, language="cuda", row_n=50), inputs), CudaBackend("paper"))
    original = runner.job.original
    assert runner.compare(original.with_text(text + "\n")).status == "identical"
    assert runner.read("row.data").view(np.float32).tolist() == list(range(0, 150, 3))
    assert "row.data[1] is 2 and should be 3" in str(
        runner.compare(original.with_text(text.replace("k[2]", "k[1]")))[1][0]
    )
    assert runner.time(original).naive_us == 500


def test_only_the_variables_of_this_kernel_are_set():
    text = """__constant__ int n, other;
    __constant__ float known[2] = {1, 2};
    __device__ int count() { return n; }
    __global__ void first(float *a) { if (threadIdx.x < count()) a[threadIdx.x] = known[1]; }
    __global__ void second(float *a) { a[other] = 0; }"""
    job = make_job(analysis_of(text, language="cuda", n=5))
    assert job.original.symbols == ("n",)
    assert [(buffer.name, buffer.bytes) for buffer in job.buffers] == [("a", 20), ("n", 4)]
    assert job.buffers[1].given.view(np.int32) == 5


@pytest.mark.parametrize(("cupy", "message"), [(None, "`cuda` extra"), (fake_cupy(0), "no NVIDIA GPU")])
def test_what_is_missing_is_named(monkeypatch, cupy, message):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(AristotleError, match=message):
        CudaBackend(None)
