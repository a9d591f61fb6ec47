"""Rewritten CUDA still builds and starts wherever its original did."""

import shutil
import subprocess

import pytest

import aristotle
from tests.advisor.gathering.support import analysis, rewritten
from tests.advisor.rewriting.test_unstaging import unstaged

PRODUCT = """#include <cassert>
__global__ void k(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    int x = blockIdx.x*blockDim.x + threadIdx.x, y = blockIdx.y*blockDim.y + threadIdx.y;
    if (x >= n || y >= n) return;
    assert(x < n);
    float s = 0;
    for (int i = 0; i < n; i++) { assert(i >= 0); s += a[y*n + i]*b[i*n + x]; }
    assert(s >= 0);
    c[y*n + x] = s;
}"""
SQUARE = {"grid": (2048, 2048), "args": {"n": 2048}}
MIRROR = """#include <cassert>
struct Point {{ int id; float x; }};
__global__ void k(const Point *in, float *out) {{
    __shared__ float t[{0}];
    int from = blockIdx.x*{0} + threadIdx.x;
    assert(from >= 0);
    t[threadIdx.x] = in[from].x;
    __syncthreads();
    out[blockIdx.x*{0} + threadIdx.x] = t[{0} - 1 - threadIdx.x];
}}"""


def check_compiles(text, folder):
    if shutil.which("nvcc"):
        (folder / "k.cu").write_text(text)
        subprocess.run(["nvcc", "-ptx", "k.cu"], cwd=folder, check=True)


def test_tuning_renames_what_an_assert_tests(tmp_path):
    text = aristotle.tune(source=PRODUCT, group=(16, 16), platform="h100", **SQUARE)["source"]
    assert "assert(s[o] >= 0);" in text
    check_compiles(text, tmp_path)


@pytest.mark.parametrize(("side", "is_bounded"), [(16, False), (32, True)])
def test_staging_keeps_a_counter_that_an_assert_tests(side, is_bounded, tmp_path):
    text = rewritten(PRODUCT, group=(side, side), **SQUARE)
    assert "int i = i_first + i_step;" in text and ("__launch_bounds__(1024) k(" in text) == is_bounded
    check_compiles(text, tmp_path)


@pytest.mark.parametrize(("threads", "is_bounded"), [(256, False), (1024, True)])
def test_unstaging_keeps_a_variable_that_an_assert_tests(threads, is_bounded, tmp_path):
    text = unstaged(analysis(MIRROR.format(threads), group=(threads,)))
    assert text.count("int from =") == 2 and ("__launch_bounds__(1024) k(" in text) == is_bounded
    check_compiles(text, tmp_path)


def test_a_fields_offset_is_not_checked_under_nvrtc():
    text = unstaged(analysis(MIRROR.format(256), group=(256,)))
    before, _, after = text.partition("__builtin_offsetof(Point, x) == 4")
    assert "#endif" not in before.partition("#ifndef __CUDACC_RTC__\n")[2] and "#ifndef" in before and "#endif" in after


def test_a_guessed_grid_can_be_launched():
    text = "__global__ void k(float *a) { a[blockIdx.y*16 + threadIdx.y] += threadIdx.x; }"
    assert analysis(text, group=(16, 16)).facts.groups == (1, 65535, 1)


def test_a_sum_of_complex_numbers_is_promised_only_what_is_written(tmp_path):
    text = PRODUCT.replace("float", "thrust::complex<float>").replace("assert(s >= 0);", "")
    request = {"source": f"#include <thrust/complex.h>\n{text}", "group": (16, 16), "platform": "h100", **SQUARE}
    tuned = aristotle.tune(**request)
    assert tuned["speedup"] == aristotle.predict(**request).best.drop_in.speedup > 1
    check_compiles(tuned["source"], tmp_path)
