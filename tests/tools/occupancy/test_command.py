import json
import shutil
import sys
from importlib.resources import files

import pytest

from aristotle.costmodel.occupancy.ptxas import report_of

APPLICATIONS = files("aristotle.kernels.applications")
needs_cuda = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs the CUDA toolkit")
DYNAMIC = """
__kernel void turn(__global float *a, __local float *tile) {
    int i = get_local_id(0);
    tile[i] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[get_local_size(0) - 1 - i];
}"""
TEMPLATES = """
#include <vector>
namespace demo {
template <int N> __global__ void turn(float *a) {
    __shared__ float tile[N];
    tile[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = tile[N - 1 - threadIdx.x];
}
__global__ void turn_more(float *a) { a[threadIdx.x] = 0; }
}
int main() { std::vector<float> host(3); }"""


@pytest.fixture
def answer(run):
    def asked(*arguments):
        status, out, err = run("occupancy", *arguments, "--format", "json")
        assert status == 0, err
        return json.loads(out)

    return asked


def test_from_numbers(run, answer):
    options = ("--arch", "sm_90", "--group", "16x16", "--registers", 40, "--local-bytes", 9000)
    found = answer(*options)
    assert (found["groups_per_unit"], found["occupancy"], found["limited_by"]) == (6, 0.75, ["registers"])
    assert (found["next_step"]["at_most"], found["next_step"]["groups_per_unit"]) == ({"registers": 32}, 8)
    assert "With at most 32 registers per thread (8 fewer), it would hold 8 blocks" in run("occupancy", *options)[1]


def test_without_registers_it_is_a_bound_for_the_default_platform(run, answer):
    found = answer("--group", 256)
    assert (found["arch"], found["registers"], found["is_upper_bound"]) == ("sm_90", None, True)
    assert "at most 8 groups" in run("occupancy", "--group", 256)[1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "--group"),
        (("--group", 64, "--platform", "xeon"), "--arch"),
        (("--group", 64, "--plot", "a.txt"), ".png"),
        (("--group", 64, "--registers", -1), "from 0"),
        (("missing.cl",), "missing.cl"),
    ],
)
def test_bad_input(run, arguments, words):
    status, _, err = run("occupancy", *arguments)
    assert status == 2
    assert words in err


def test_a_kernel_that_cannot_launch(run):
    out = run("occupancy", "--arch", "gfx900", "--group", 64, "--local-bytes", 70_000)[1]
    assert "cannot be launched" in out
    assert "65,536 bytes" in out


@pytest.mark.parametrize(
    ("name", "arch", "compiler"),
    [
        pytest.param("sgemm.cu", "sm_90", "nvcc", marks=needs_cuda),
        pytest.param("sgemm.cl", "sm_86", "clang and ptxas", marks=needs_cuda),
        ("sgemm.cl", "gfx908", "clang"),
    ],
)
def test_the_compiler_counts_both_variants(answer, name, arch, compiler, tmp_path):
    found = answer(APPLICATIONS / name, "--arch", arch, "--stage", "A,B", "--plot", tmp_path / "plot.png")
    staged = found["staged"]
    assert (found["compiler"], found["local_bytes"], found["is_upper_bound"]) == (compiler, 0, False)
    assert staged["registers"] > 8
    assert (staged["stage"], staged["local_bytes"]) == (["A", "B"], 4096)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@needs_cuda
def test_a_template_among_host_code(answer, write):
    found = answer(write("turn.cu", TEMPLATES), "--kernel", "turn<512>", "--group", 512)
    assert (found["local_bytes"], found["barriers"], found["staged"]) == (2048, 1, None)


def test_local_memory_that_the_launch_adds(answer, write):
    options = (write("turn.cl", DYNAMIC), "--group", 128, "--registers", 20)
    found = answer(*options)
    assert (found["local_bytes"], found["is_upper_bound"]) == (512, True)
    found = answer(*options, "--local-bytes", 30_000)
    assert (found["groups_per_unit"], found["is_upper_bound"]) == (7, False)


@pytest.mark.parametrize(("name", "arch", "words"), [("gemv.cu", "sm_90", "nvcc"), ("gemv.cl", "gfx908", "clang-19")])
def test_without_a_compiler_it_says_what_to_install(answer, monkeypatch, name, arch, words):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    found = answer(APPLICATIONS / name, "--arch", arch)
    assert (found["registers"], found["is_upper_bound"]) == (None, True)
    assert found["staged"]["local_bytes"] > 0
    assert any(words in fact for fact in found["assumed"])


def test_without_matplotlib_it_says_what_to_install(run, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, err = run("occupancy", "--group", 64, "--plot", tmp_path / "plot.png")
    assert (status, out) == (2, "")
    assert "pip install matplotlib" in err


def test_the_report_is_that_of_the_named_kernel():
    log = """ptxas info    : Compiling entry function '_Z8sum_rowsPf' for 'sm_90'
ptxas info    : Used 9 registers, used 0 barriers
ptxas info    : Compiling entry function '_Z3sumPf' for 'sm_90'
ptxas info    : Function properties for _Z3sumPf
    24 bytes stack frame, 20 bytes spill stores, 28 bytes spill loads
ptxas info    : Used 32 registers, used 1 barriers, 24 bytes cumulative stack size, 1024 bytes smem, 360 bytes cmem[0]
"""
    assert report_of(log, "sum") == (32, 1024, 1, 20)


def test_the_report_speaks_the_kernels_dialect(run, write):
    write(
        "tile.cu",
        "__global__ void k(float *a) { __shared__ float t[64]; t[threadIdx.x] = 1; a[threadIdx.x] = t[0]; }",
    )
    out = " ".join(run("occupancy", "tile.cu", "--arch", "sm_90", "--group", 64, "--registers", 32)[1].split())
    assert "blocks of 64 threads, 32 registers per thread, 256 bytes of shared memory" in out
    assert "Each SM holds 32 blocks (64 of 64 warps, 100% occupancy)." in out
