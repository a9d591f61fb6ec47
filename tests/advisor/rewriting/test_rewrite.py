"""Rewrites on PoCL and under Oclgrind, at other sizes than they were planned for, and the refusals."""

import pytest

from aristotle.advisor.prediction.platforms import choose_platform
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.device.verify.runner import open_backend
from aristotle.errors import AristotleError
from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import read_source, sent_source
from aristotle.frontend.source.analysis import chosen_kernels
from tests.applications.checks import on_device, under_oclgrind
from tests.applications.variants import Variant


def analysis(text, launch=None):
    return chosen_kernels(sent_source(text, Settings(launch=launch or Launch())))[0]


def rewritten(text, stage=None, launch=None):
    return rewrite(analysis(text, launch), choose_platform("h100")[0], stage).text


def assert_same(text, new_text, launch):
    run, variants = analysis(text, launch), [Variant("rewrite", new_text)]
    assert on_device(run, variants, open_backend("opencl", "cpu")) + under_oclgrind(run, variants) == []


def kernel(body, before=""):
    return f"""{before}
__kernel void k(__global const float *a, __global float *out, int n)
{{
    int x = get_global_id(0);  // the row
    if (x >= n) return;
    float s = 0;
    {body}
    out[x] = s;
}}
"""


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("for (int k = 0; k < n; k++) s += AT(x, k) / 3;", "#define AT(i, j) ((int)a[(i)*n + (j)])"),
        ("for (int k = 0; k < n; k++) s += SQUARE(a[x*n + k]);", "#define SQUARE(v) ((v)*(v))"),
        ("int at = x*n; for (int k = 0; k < n; k++) s += a[at++]; s += at;", ""),
        ("float2 v = (float2)(a[x]); for (int k = 0; k < n; k++) v += (float2)(a[k]); s = v.y;", ""),
        ("uchar at = 250; for (int k = 0; k < 20; k++) s += a[at++];", ""),
        ("s = a[((int)(out[x]*90) - 40) % 8 + 8];", ""),
        ("a += 3; n -= 1; for (int k = 0; k < n; k++) s += a[k];", ""),
        ("for (int k = 0; k <= x; k++) s += a[x*n + k];", ""),
    ],
)
def test_awkward_spellings(body, before):
    text = kernel(body, before)
    assert_same(text, rewritten(text, ["a"], Launch(group=(32,))), Launch((96,), (32,), {"n": 75}))


@pytest.mark.parametrize(
    ("body", "before", "reason"),
    [
        ("out[x + 1] = a[x]; s = out[x + 2];", "", "an element of `out` that another one reads"),
        ("s = a[(int)out[x]];", "", "has no small bound"),
        ("for (int k = 0; k < n; k++) if (out[x] > k) s += a[k];", "", "a tile could go out of bounds"),
        ("for (int k = 0; k < n; k++) { s += a[k]; if (s > 9) break; }", "", "a tile could go out of bounds"),
        ("uchar v = out[x]; if (v < 100) s = a[v];", "", "decides how much of `a` is read"),
        ("s = a[(char)out[x]];", "", "can be negative"),
        ("for (int k = 0; k < n; k++, s += a[k]) {}", "", "a loop's test or step"),
        ("s = a[(get_global_id(0) - 1) % n];", "", "may wrap around"),
        ("s = BOTH(x);", "#define BOTH(i) (a[i] + a[(i) + 1])", "does more than read `a`"),
        (
            "s = twice(a, x);",
            "float twice(__global const float *p, int i) { return 2*p[i]; }",
            "inside a called function",
        ),
    ],
)
def test_refusals(body, before, reason):
    with pytest.raises(AristotleError, match=reason):
        rewritten(kernel(body, before), ["out" if "`out` that" in reason else "a"])


def test_another_files_macro_is_refused(write):
    write("at.h", "#define AT(i, j) a[(i)*n + (j)]\n")
    path = write("k.cl", kernel("for (int k = 0; k < n; k++) s += AT(x, k);", '#include "at.h"'))
    with pytest.raises(AristotleError, match="macro AT, which another file defines"):
        rewrite(chosen_kernels(read_source(path, Settings()))[0], choose_platform("h100")[0])


def test_the_users_text_is_kept_and_the_group_declared():
    text = kernel("s = a[x] + a[x + 1] + a[x + 2]; /* three points */", "// A heading.")
    new_text = rewritten(text)
    kept = [line for line in text.splitlines() if "a[x]" not in line and "__kernel" not in line]
    assert [line for line in new_text.splitlines() if line in kept and line.strip()][-6:] == kept[-6:]
    assert "/* three points */" in new_text
    assert "reqd_work_group_size(256, 1, 1))) void k(__global const float *a, __global float *out, int n)" in new_text


def test_cuda_checks_its_block():
    text = """__global__ void k(const float *a, float *o, int n) {
    int x = blockIdx.x*blockDim.x + threadIdx.x;
    if (x < n) o[x] = a[x] + a[x + 1];
}"""
    assert "if (blockDim.x != 256 || blockDim.y != 1 || blockDim.z != 1) __trap();" in rewritten(text)


def test_a_guarded_auto_keeps_its_type():
    text = """__global__ void k(const unsigned char *a, const float *m, float *o, int n) {
    int x = blockIdx.x*blockDim.x + threadIdx.x;
    if (x >= n) return;
    auto wraps = a[x];
    for (int i = 0; i < n; i++) wraps += m[x*n + i];
    o[x] = wraps;
}"""
    assert "auto wraps = active ? (a[x]) : (unsigned char)0;" in rewritten(text, ["m"])


def test_a_template_is_refused():
    text = "template <class T> __global__ void k(const T *a, T *o) { o[threadIdx.x] = a[threadIdx.x / 2]; }"
    with pytest.raises(AristotleError, match="it is a template"):
        rewritten(text)


def test_stores_in_a_loop_that_does_not_run_are_not_written_back():
    text = """__kernel void k(__global float *out, int w, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        for (int k = 0; k < n; k++) out[x*w + y] = k;
    }"""
    assert "const bool staged = n > 0;" in rewritten(text, ["out"], Launch(args={"n": 4}))
