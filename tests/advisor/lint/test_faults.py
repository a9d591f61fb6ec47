"""The rules for faults: each kind with its mended twin, what a hint rests on, and the quick fixes."""

import pytest

from aristotle.advisor.lint.check import check
from aristotle.advisor.rewriting.mending import race_fix
from aristotle.codegen.text import text_of
from aristotle.frontend.hazards.survey import survey_of_faults
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels
from tests.advisor.lint.test_rules import examples, hints


def faults(text, **settings):
    return {hint.code: hint.severity for hint in check(sent_source(text, Settings(select=("LM3",), **settings))).hints}


def local_kernel(body):
    return (
        "__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(__global int *g, int n) {"
        " __local int s[128]; int l = get_local_id(0);"
        f" {body.replace('SYNC', 'barrier(CLK_LOCAL_MEM_FENCE)')} }}"
    )


@pytest.mark.parametrize(
    ("body", "fires"),
    [
        ("if (l < 32) SYNC;", True),
        ("if (g[l] > 0) SYNC;", True),
        ("for (int i = l; i < 100; i += 64) SYNC;", True),
        ("for (int i = 0; i < n; i++) { if (i == l) break; SYNC; }", True),
        ("for (int i = 0; i < g[l]; i++) SYNC;", True),
        ("switch (l & 1) { case 0: SYNC; break; default: g[l] = 1; }", True),
        ("if (l < 64) SYNC;", False),
        ("if (n > 3) SYNC;", False),
        ("if (g[get_group_id(0)] > 0) SYNC;", False),
        ("if (g[get_global_id(0) / 64] > 0) SYNC;", False),
        ("for (int i = l; i < 128; i += 64) SYNC;", False),
        ("if (l == 0) s[0] = g[0]; SYNC; while (s[0] > 0) { SYNC; if (l == 0) s[0]--; SYNC; }", False),
    ],
)
def test_divergent_barriers(body, fires):
    assert bool(hints(local_kernel(body), "LM301")) == fires


@pytest.mark.parametrize(
    ("body", "fires"),
    [
        ("s[l] = g[l]; g[l] = s[63 - l];", True),
        ("s[l] = g[l]; SYNC; for (int d = 32; d; d /= 2) if (l < d) s[l] += s[l + d];", True),
        ("s[l] = 0; atomic_inc(&s[g[l] & 63]);", True),
        ("s[l] = g[l]; g[l] = s[g[l + 64] & 63];", True),
        ("s[l] = g[l]; g[l] = s[l];", False),
        ("s[0] = n; g[l] = s[0];", False),
        (
            "int m; for (int i = 1; i < 64; i *= 2) m = 2*i-1; if ((l&m) == m) s[l] = 0; if (l > 62) *g = s[31];",
            False,
        ),
        ("if (l % 32 == 0) s[l] = 0; int d = l/32*32; do { g[l] += s[d]; d += g[d] > 0; } while (g[d]);", False),
        ("for (int t = 0; t < n; t++) { s[t % 2*64 + l] = g[t]; SYNC; g[l] += s[t % 2*64 + 63 - l]; }", False),
        ("s[l] = g[l]; SYNC; volatile __local int *v = s; if (l < 32) { v[l] += v[l + 32]; v[l] += v[l + 1]; }", True),
    ],
)
def test_missing_barriers(body, fires):
    assert bool(hints(local_kernel(body), "LM302")) == fires


def test_a_condition_that_work_items_agreed_on_is_no_divergence():
    text = """__global__ void k(const int *g) {
        __shared__ int s[32];
        if (threadIdx.x < 32) s[threadIdx.x] = g[threadIdx.x];
        __syncthreads();
        int all = s[threadIdx.x % 32];
        AGREE
        if (all) __syncthreads();
    }"""
    assert hints(text.replace("AGREE", ""), "LM301")
    assert not hints(text.replace("AGREE", "for (int d = 16; d; d /= 2) all &= __shfl_xor_sync(~0u, all, d);"), "LM301")


def test_a_race_that_only_a_guessed_launch_makes_is_none():
    text = """__kernel void k(__global int *g) {
        __local int s[32];
        int l = get_local_id(0);
        s[l] = g[l];
        s[l + 8] = g[l];
        g[l] = s[l] + s[l + 8];
    }"""
    assert set(faults(text).values()) <= {"information"}
    assert hints("// aristotle: group=16\n" + text, "LM302")


def test_a_tree_that_moves_cells_between_work_items_is_checked_at_a_guessed_launch():
    text = """__kernel void k(__global int *g, __local int *s) {
        int l = get_local_id(0);
        s[l] = g[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int d = 1; d < 256; d *= 2) if (2*d*l < 256) s[2*d*l] += s[2*d*l + d];
    }"""
    assert hints(text, "LM302")


def test_a_hazard_names_the_guesses_that_it_rests_on():
    head = "__kernel void k(__global int *g, __local int *s, int n) { int l = get_local_id(0);"
    (race,) = hints(head + "s[l] = g[l]; g[l] = s[l ^ 1]; }", "LM302")
    assert race.severity == "warning" and race.message.endswith("with groups of 256 work-items, which nobody gave.")
    (skip,) = hints(head + "if (l >= n) return; barrier(CLK_LOCAL_MEM_FENCE); g[l] = 0; }", "LM301")
    assert skip.severity == "information" and " n=" in skip.message and "--arg" in skip.message


def test_absurd_sizes_and_shifts_are_survived():
    text = local_kernel("__local int huge[2147483647]; huge[l*30000000] = g[l << (n - 1)]; SYNC; g[l] = huge[l];")
    assert hints(text, "LM303")


def cuda(body, launch="group=128 grid=131072 n=4096"):
    return f"""#include <cub/cub.cuh>
    // aristotle: {launch}
    __global__ void k(float *g, const int *d, half *h, int n) {{
        __shared__ __align__(32) float s[512];
        int t = threadIdx.x, i = blockIdx.x*blockDim.x + t;
        {body.replace("SYNC", "__syncthreads()")}
    }}"""


COPY = "__pipeline_memcpy_async(s + {} + t, g + i, 4); __pipeline_commit();"
TWO_COPIES = COPY.format(0) + COPY.format(128)
PIPELINED = "auto pipe = cuda::make_pipeline(); cuda::memcpy_async(s + t, g + i, cuda::aligned_size_t<4>(4), pipe);"
REDUCE = "typedef cub::BlockReduce<float, 128> R; __shared__ R::TempStorage kept; R r(kept); float a = r.Sum(g[i]);"
MOVES = (
    "typedef cub::BlockLoad<float, 128, 4, cub::BLOCK_LOAD_{}> L; typedef cub::BlockRadixSort<float, 128, 4> S;"
    "__shared__ union {{ L::TempStorage load; S::TempStorage sort; }} kept; float v[4]; L(kept.load).Load(g, v);"
    "{} S(kept.sort).Sort(v); cub::StoreDirectStriped<128>(t, g, v);"
)
MATRIX = (
    "using namespace nvcuda::wmma; fragment<accumulator, 16, 16, 16, float> c; fill_fragment(c, 0);"
    "if (t < 64) store_matrix_sync(s + t/32*{}, c, {}, mem_row_major);"
)
CLUSTER = "auto c = cooperative_groups::this_cluster(); float *peer = c.map_shared_rank(s, c.block_rank() ^ 1);"
GRID = "auto all = cooperative_groups::this_grid();"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s[t] = 0; SYNC; s[0] += g[i];", "LM302 error"),
        ("s[t] = 0; SYNC; s[d[i] & 127]++;", "LM302 warning"),
        ("s[t] = 0; SYNC; if (g[i] > 0) s[0]++;", "LM302 warning"),
        ("s[t] = 0; SYNC; if (d[i] == n) s[0]++;", ""),
        ("if (g[i] > 0) s[t + 1] = 1; else s[t] = 2;", "LM302 warning"),
        ("if (g[i] <= 0.5f && 0.5f < g[i + 1]) s[0] = t;", ""),
        ("if (g[i] > 0) s[t + 385] = 1;", "LM304 warning"),
        ("if (t < d[0]) s[t + 385] = 1;", ""),
        ("s[t/2] = g[i];", "LM302 error"),
        ("s[t/2] = g[i/2];", ""),
        ("s[t] = g[t]; s[t + 1] = g[t + 1];", ""),
        ("s[t] = g[t]; s[t + 1] = g[t];", "LM302 error"),
        ("s[t/32] = __shfl_down_sync(~0u, g[i], 1);", "LM302 error"),
        ("s[t/32] = __shfl_sync(~0u, g[i], 0);", ""),
        ("s[t] = g[i]; __syncwarp(); g[i] = s[t ^ 1];", ""),
        ("s[t] = g[i]; __syncwarp(); g[i] = s[t ^ 32];", "LM302 error"),
        ("s[t] = 0; SYNC; if (d[0] == 1) s[t] = 1; if (d[0] == 2) g[i] = s[t ^ 1];", ""),
        ("for (int j = 0; j < 4; j++) s[t*4 + j] = 0; s[t*4 + d[i]] += 1;", ""),
        (REDUCE + "g[i] = a + r.Sum(a);", "LM302 error"),
        (REDUCE + "SYNC; g[i] = a + r.Sum(a);", ""),
        (MOVES.format("WARP_TRANSPOSE", ""), "LM302 error"),
        (MOVES.format("WARP_TRANSPOSE", "SYNC;"), ""),
        (MOVES.format("VECTORIZE", ""), ""),
        (MATRIX.format(256, 16) + "g[i] = s[t];", "LM302 error"),
        (MATRIX.format(256, 16) + "SYNC; g[i] = s[t];", ""),
        (MATRIX.format(16, 32) + "SYNC; g[i] = s[t];", ""),
        (MATRIX.format(272, 16), "LM304 error"),
        (MATRIX.format(16, 18).replace("64", "32"), "LM307 error"),
        (CLUSTER + "peer[t] = 1; c.sync();", "LM302 error"),
        (CLUSTER + "c.sync(); s[t] = 1; SYNC; g[i] = peer[t]; c.sync();", "LM302 error"),
        (CLUSTER + "s[t] = 1; c.sync(); g[i] = peer[t];", "LM302 error"),
        (CLUSTER + "s[t] = 1; c.sync(); g[i] = peer[t]; c.sync();", ""),
        (GRID + "if (blockIdx.x == 77) all.sync();", "LM301 error"),
        (GRID + "for (int j = blockIdx.x; j < 1500; j += gridDim.x) all.sync();", "LM301 error"),
        (GRID + "for (int j = blockIdx.x; j < 2048; j += gridDim.x) all.sync();", ""),
        ("if (i >= 1000) return; s[t] = 1; SYNC; g[i] = s[0];", ""),
        ("if (d[i]) return; SYNC; g[i] = 0;", ""),
        ("if (i >= 1000) return; s[t] = 1; SYNC; g[i] = s[127 - t];", "LM305 warning"),
        ("if (i < 1000) SYNC; g[i] = 0; SYNC;", "LM301 error"),
        ("if (i < 1000) SYNC; g[i] = 0;", "LM301 warning"),
        ("for (int j = 0; j < n; j++) { SYNC; if (j == 777 && t < 5) SYNC; }", "LM301 error"),
        ("if (blockIdx.x*blockIdx.x == 2500) s[t - 1] = 0;", "LM304 error"),
        ("s[t] += g[i]; SYNC; g[i] = s[t ^ 1];", "LM305 warning"),
        ("atomicAdd(s + (d[i] & 127), 1); SYNC; g[i] = s[t];", "LM305 warning"),
        ("s[t] = g[i]; SYNC; float v = s[t + 64]; g[i] = t < 64 ? v : 0;", ""),
        ("s[t] = g[i]; SYNC; s[t + 256] = s[t + 64]; SYNC; if (t < 64) g[i] = s[t + 256];", ""),
        ("s[t] = g[i]; SYNC; s[t + 256] = s[t + 64]; SYNC; if (t < 65) g[i] = s[t + 256];", "LM305 warning"),
        ("for (int j = 0; j < 99; j++) { if (t == j) s[t] = 1; SYNC; } g[i] = s[50];", ""),
        (PIPELINED + "SYNC; g[i] = s[t];", "LM306 error"),
        (PIPELINED + "pipe.consumer_wait(); SYNC; g[i] = s[t];", ""),
        (TWO_COPIES + "__pipeline_wait_prior(1); SYNC; g[i] = s[t ^ 1];", ""),
        (TWO_COPIES + "__pipeline_wait_prior(1); SYNC; g[i] = s[t + 128];", "LM306 error"),
        (TWO_COPIES + "__pipeline_wait_prior(0); g[i] = s[t];", ""),
        (TWO_COPIES + "__pipeline_wait_prior(0); g[i] = s[t ^ 64];", "LM302 error"),
        ("extern __shared__ float a[], b[]; a[t] = 1; SYNC; g[i] = a[0]; SYNC; b[t] = 2; SYNC; h[i] = b[0];", ""),
        ("extern __shared__ float a[], b[]; a[t] = 1; b[t + 128] = 2; SYNC; g[i] = a[0] + b[128];", ""),
    ],
)
def test_a_fault_and_its_twin(body, expected):
    assert " ".join(f"{code} {severity}" for code, severity in faults(cuda(body)).items()) == expected


@pytest.mark.parametrize(
    ("width", "settings", "expected"),
    [
        (32, {}, "warning"),
        (32, {"architecture": 610}, None),
        (64, {}, "error"),
        (32, {"language": "hip"}, None),
        (64, {"language": "hip"}, "information"),
        (128, {"language": "hip"}, "error"),
    ],
)
def test_lockstep_is_judged_by_the_target(width, settings, expected):
    text = cuda(f"volatile float *v = s; v[t] = g[i]; g[i] = v[t ^ {width // 2}];")
    assert faults(text, **settings).get("LM302") == expected


def test_an_error_names_its_witness():
    (hint,) = hints(examples("LM202")[1].replace("barrier(CLK_LOCAL_MEM_FENCE);", ""), "LM302")
    assert hint.message.startswith("Work-item (0, 2) reads `tile[0][2]` here, which work-item (2, 0) writes on line 5.")


def test_what_a_guessed_size_causes_is_no_error():
    text = cuda("s[t*n] = g[i]; SYNC; g[i] = s[0];", "group=128")
    assert set(faults(text).values()) <= {"information"}
    assert faults(text.replace("group=128", "group=128 n=5")) == {"LM304": "error"}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("s[d[i]] = 1;", "depends on data"),
        ("memset(s, 0, 512);", "passed to memset"),
        ('s[t] = 0; asm("bar.sync 1;");', "synchronise"),
    ],
)
def test_what_was_not_checked_is_said(body, reason):
    assert any("not fully checked" in hint.message and reason in hint.message for hint in hints(cuda(body), "LM001"))


@pytest.mark.parametrize(
    ("host", "fires"),
    [
        ("", True),
        ("cudaFuncSetAttribute(other, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); other<<<1, 1>>>();", True),
        ("cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);", False),
        ("allow((const void *)k);", False),
    ],
)
def test_dynamic_memory_over_48_kib_needs_an_opt_in(host, fires):
    kernel = "__global__ void k(float *g) { extern __shared__ float s[]; s[threadIdx.x] = g[threadIdx.x]; }"
    assert bool(faults(f"{kernel} void run(float *g) {{ {host} k<<<64, 256, 65536>>>(g); }}")) == fires


def mended(text):
    (analysis,) = chosen_kernels(sent_source(text, Settings()))
    fix = race_fix(analysis, survey_of_faults(analysis).faults[0])
    return fix and text_of(text).edited(fix.edits)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("wrong", ["", "    barrier(0);\n"])
def test_a_quick_fix_restores_the_barrier(wrong, newline):
    right = examples("LM202")[1]
    text = right.replace("    barrier(CLK_LOCAL_MEM_FENCE);\n", wrong)
    assert mended(text.replace("\n", newline)) == right.replace("\n", newline)


def test_a_quick_fix_keeps_its_barrier_out_of_a_branch_and_inside_the_loop():
    text = mended(cuda("for (int j = 0; j < n; j++) { if (t < 64) { s[t] = g[j + t]; } SYNC; g[i] += s[t & 31]; }"))
    assert "j++) { __syncthreads(); if" in text and not faults(text)


def test_no_barrier_is_offered_for_a_lost_update():
    assert mended(cuda("s[t] = 0; SYNC; s[0] += g[i];")) is None


@pytest.mark.parametrize(("length", "expected"), [(63, {"LM304": "error"}), (64, {})])
def test_a_local_parameter_is_checked_against_its_given_length(length, expected):
    text = "__kernel void k(__global int *g, __local int *s) { int l = get_local_id(0); s[l] = l; g[l] = s[l]; }"
    assert faults(f"// aristotle: group=64 s={length}\n{text}") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("__global__ void k(float *a) { a[typo] = 0; }", ["warning"]),
        ("__global__ void k(float *a) { a[0] = thrust::find(a, a + 1, 0)[0]; }", ["information"]),
        ("__global__ void k(cufftHandle *a) { a[0] = lookup(a); }", ["information"]),
        ('#include "theirs.h"\n__global__ void k(float *a) { a[theirs(1)] = 0; }', ["information"]),
        ("__global__ void k(Unknown *a);", []),
    ],
)
def test_only_code_that_surely_does_not_compile_is_warned_of(text, expected):
    found = check(sent_source(text, Settings(select=("LM001",), language="cuda"))).hints
    assert [hint.severity for hint in found] == expected


@pytest.mark.parametrize("head", ["<thrust/complex.h>\nusing thrust::complex;", "<cupy/complex.cuh>"])
def test_complex_numbers_are_loaded_whole(head):
    body = "int i = blockIdx.x*256 + threadIdx.x; o[i] = abs(conj(a[8*i])*a[8*i] + 1.f);"
    text = f"#include {head}\n__global__ void k(const complex<float> *a, float *o) {{ {body} }}"
    found = check(sent_source(text, Settings(select=("LM001", "LM201")))).hints
    assert [hint.code for hint in found] == ["LM201"] and "32 sectors" in found[0].message
