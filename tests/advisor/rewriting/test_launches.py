"""A rewrite is planned for one large launch, and must do what the original does at every other one."""

import re

import pytest

from aristotle.frontend.project.settings import Launch
from tests.advisor.rewriting.test_rewrite import rewritten
from tests.random_kernels.checking import DrawnRewrite, SeedReport
from tests.random_kernels.kernels import KERNEL, DrawnArray, DrawnKernel
from tests.random_kernels.launches import TrialLaunch

GROUP = (16,)
ARRAYS = "__global const float *a, __global float *out"
ROW = "int x = get_global_id(0); if (x >= n) return;"
WINDOW = f"{ROW} out[x] = a[x] + 2*a[x + 1] + 4*a[x + 2];"


def kernel(body, parameters=f"{ARRAYS}, int n"):
    return f"__kernel void {KERNEL}({parameters})\n{{\n    {body}\n}}\n"


def trial(grid=(48,), group=GROUP, offset=None, overlap=None, **scalars):
    return TrialLaunch("test", grid, group, offset or (0,) * len(grid), scalars, overlap)


@pytest.fixture
def staged_runs(checker):
    """Compares the two on PoCL and under Oclgrind, and counts the runs that loaded from a tile."""

    def compared(text, trials, stage=("a",), group=GROUP, grid=None, **planned):
        parameters = text.partition("(")[2].partition(")")[0]
        pointers = re.findall(r"(const )?(\w+) \*(\w+)", parameters)
        arrays = tuple(DrawnArray(name, element, not const, True, None, True) for const, element, name in pointers)
        scalars = {name: kind for kind, name in re.findall(r", (\w+) (\w+)(?=,|$)", parameters)}
        drawn = DrawnKernel(text, arrays, scalars, (), len(group), False, False, "int", ())
        new_text, report = rewritten(text, stage, Launch(grid, group, planned)), SeedReport(0)
        checker.check(drawn, [DrawnRewrite(new_text, group)], trials, report)
        assert not report.failures, f"{new_text}\n{report.failures[0]._replace(text='')}"
        assert report.counts["runs on PoCL"] == len(trials), report.skipped
        return report.counts["of them on the staged path"]

    return compared


def test_another_group_size_runs_the_original_body(staged_runs):
    others = [trial(group=(side,), n=41) for side in (1, 12, 48)] + [trial((48, 1), (8, 1), n=41)]
    assert staged_runs(kernel(WINDOW), [trial(n=41), *others]) == 1


def test_a_global_offset(staged_runs):
    assert staged_runs(kernel(WINDOW), [trial(offset=(by,), n=41 + by) for by in (0, 3, 16, 1000)]) >= 1


def test_a_row_that_is_read_after_a_store_through_an_overlapping_pointer(staged_runs):
    body = f"{ROW} float s = 0; out[x*8 + 7] = 3; for (int k = 0; k < 8; k++) s += a[x*8 + k]; out[x*8] = s;"
    shifted = [trial(overlap=("out", "a", by), n=1) for by in (-7, -2, 1)]
    assert staged_runs(kernel(body), [trial(n=41), trial(overlap=("out", "a", 0), n=41), *shifted]) >= 1


def test_stores_that_are_held_back_reach_an_overlapping_pointer(staged_runs):
    body = f"{ROW} for (int k = 0; k < 8; k++) out[x*8 + k] = a[x*8 + 7 - k] + 1;"
    trials = [trial(n=41), trial(overlap=("out", "a", 0), n=41), trial(overlap=("out", "a", 2), n=1)]
    assert staged_runs(kernel(body), trials, stage=("out",)) >= 1


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("uchar", (0, 255)),
        ("char", (-128, 127)),
        ("short", (-1, 2**15 - 1)),
        ("uint", (0, 2**31, 2**32 - 1)),
        ("long", (-(2**32) + 20, 2**32 + 20)),
        ("ulong", (2**32, 2**64 - 1)),
    ],
)
def test_a_size_at_the_ends_of_its_type(staged_runs, kind, values):
    text = kernel(WINDOW, f"{ARRAYS}, {kind} n")
    assert staged_runs(text, [trial(n=n) for n in (41, *values)], grid=(112,), n=100) >= 1


def test_an_id_of_a_narrow_type_wraps_around(staged_runs):
    body = "uchar x = get_global_id(0); out[get_global_id(0)] = a[x] + 2*a[x + 1];"
    assert staged_runs(kernel(body, ARRAYS), [trial(), trial((288,))], grid=(128,)) >= 1


def test_the_remainder_of_an_unsigned_argument(staged_runs):
    text = kernel(f"{ROW} out[x] = a[x + salt % 8] + 2*a[x + salt % 8 + 1];", f"{ARRAYS}, int n, uint salt")
    assert staged_runs(text, [trial(n=41, salt=salt) for salt in (5, 2**31 + 3, 2**32 - 1)], salt=5) >= 1


def test_a_negative_start_is_compared_as_unsigned(staged_runs):
    body = f"{ROW} float s = 1; for (int k = first; k < taps; k++) s += a[k]; out[x] = s;"
    text = kernel(body, f"{ARRAYS}, int n, uint taps, int first")
    assert staged_runs(text, [trial(n=20, taps=150, first=first) for first in (0, 3, -2)], taps=256, first=0) >= 1


@pytest.mark.parametrize("index", ["x + (k - 2) % 3 + 2", "x + k + shift % 4 + 3", "(x - shift) / 4 + k + 50"])
def test_negatives_are_divided_towards_zero(staged_runs, index):
    body = f"{ROW} float s = 0; for (int k = 0; k < 5; k++) s += (k + 1)*a[{index}]; out[x] = s;"
    text, trials = kernel(body, f"{ARRAYS}, int n, int shift"), [trial(n=41, shift=by) for by in (0, 21, 99, -3)]
    assert staged_runs(text, trials, shift=0) >= 1


@pytest.mark.parametrize(
    "loop", ["for (int k = -r; k <= r; k++) s += a[x + k];", "for (int k = x - r; k <= x + r; k++) s += a[k];"]
)
def test_a_window_whose_radius_is_an_argument(staged_runs, loop):
    body = f"{ROW} float s = 0; {loop} out[x] = s;"
    text, trials = kernel(body, f"{ARRAYS}, int n, int r"), [trial(n=20, r=r) for r in (128, 40, 1, 0, -1)]
    assert staged_runs(text, trials, r=128) >= 1


def test_a_grid_stride_loop_over_a_long_array(staged_runs):
    loop = "for (int i = get_global_id(0); i < n; i += get_global_size(0)) s += a[i]*a[i + 1];"
    text, trials = kernel(f"float s = 0; {loop} out[get_global_id(0)] = s;"), [trial((32,), n=n) for n in (2200, 41, 0)]
    assert staged_runs(text, trials, grid=(2**16,), n=2**24) >= 1


def test_a_halved_id_in_a_large_launch(staged_runs):
    text = kernel("out[get_global_id(0)] = a[get_global_id(0) / 2];", ARRAYS)
    assert staged_runs(text, [trial(), trial(offset=(3,))], grid=(2**28,)) >= 1


def test_stores_in_a_loop_that_does_not_run_are_not_written_back(staged_runs):
    body = "int x = get_global_id(0), y = get_global_id(1); for (int k = 0; k < n; k++) out[x*w + y] = k + 1;"
    text = kernel(body, "__global float *out, int w, int n")
    trials = [trial((16, 8), (8, 8), w=8, n=n) for n in (4, 0, -1)]
    assert staged_runs(text, trials, ("out",), (8, 8), n=4) == 1


@pytest.mark.parametrize(
    "border",
    [
        "i = i < 0 ? 0 : (i > n - 1 ? n - 1 : i);",
        "if (i < 0) i = -i; if (i >= n) i = 2*n - 2 - i;",
        "i = i < 0 ? -i - 1 : i >= n ? 2*n - 1 - i : i;",
    ],
)
def test_clamped_and_mirrored_borders(staged_runs, border):
    body = f"{ROW} float s = 0; for (int k = -2; k <= 2; k++) {{ int i = x + k; {border} s += (k + 3)*a[i]; }}"
    assert staged_runs(kernel(f"{body} out[x] = s;"), [trial(n=n) for n in (48, 41, 33, 17, 3, 1)]) >= 2


def test_a_flat_id_that_is_split_into_row_and_column(staged_runs):
    body = """int id = get_global_id(0), y = id / w, x = id % w;
    if (y < h) out[id] = a[y*(w + 2) + x] + 2*a[y*(w + 2) + x + 2] + 4*a[(y + 1)*(w + 2) + x];"""
    trials = [trial((96,), w=w, h=h) for w, h in ((32, 3), (16, 5), (19, 4), (5, 7), (1, 9))]
    assert staged_runs(kernel(body, f"{ARRAYS}, int w, int h"), trials, grid=(2**19,), w=1024, h=512) >= 1


@pytest.mark.parametrize("stage", [("out",), ("a", "out")])
def test_a_row_that_its_work_item_writes_and_reads(staged_runs, stage):
    body = f"""{ROW} float top = 0;
    for (int k = 0; k < m; k++) {{ float v = 2*a[x*m + k]; out[x*m + k] = v; top = fmax(top, v); }}
    for (int k = 0; k < m; k++) out[x*m + k] -= top;"""
    trials = [trial((32,), n=n, m=m) for n, m in ((19, 5), (3, 70), (32, 1), (19, 0))]
    trials.append(trial((32,), overlap=("out", "a", 0), n=19, m=5))
    assert staged_runs(kernel(body, f"{ARRAYS}, int n, int m"), trials, stage, n=4096, m=512) >= 1


def test_a_kernel_with_local_memory_and_barriers_of_its_own(staged_runs):
    body = """__local float sums[16];
    int x = get_global_id(0), lane = get_local_id(0);
    sums[lane] = x < n ? a[x] + 2*a[x + 1] + 4*a[x + 2] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[x] = sums[get_local_size(0) - 1 - lane];"""
    assert staged_runs(kernel(body), [trial(n=48), trial(n=41), trial(n=0), trial(group=(8,), n=41)]) >= 2


@pytest.mark.parametrize(
    ("body", "array"),
    [
        ("float4 v = vload4(0, a + x); out[x] = v.x + 2*v.y + 4*v.w;", "a"),
        ("float2 v = 0; for (int k = 0; k < 4; k++) v += vload2(x*4 + k, a); out[x] = v.x - v.y;", "a"),
        ("for (int k = 0; k < 4; k++) vstore2((float2)(a[x], k), x*4 + k, out);", "out"),
    ],
)
def test_vload_and_vstore(staged_runs, body, array):
    assert staged_runs(kernel(f"{ROW} {body}"), [trial(n=n) for n in (48, 41, 1)], (array,)) >= 2
