"""Kernels whose guards, indices or storage hide what they cost, each against a plain kernel that does the same."""

from random import Random
from types import SimpleNamespace

import pytest

import aristotle
from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.from_source import sent
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.costmodel.model.features import count_as_written
from aristotle.device.collect.spread import irregular
from aristotle.frontend.source.analysis import chosen_kernels
from aristotle.ir.description import read_description
from aristotle.transform.plan.plan import NAIVE
from tests.device.collect.test_schedule import LARGE

SQUARE = {"grid": [2048, 2048], "group": [16, 16], "args": {"n": 2048}}


def opencl(body):
    head = "__kernel void k(__global const float *a, __global const float *b, __global float *o, int n)"
    return f"{head} {{\nint x = get_global_id(0), y = get_global_id(1);\nfloat s = 0;\n{body}\n}}"


def analysis_of(source, launch=SQUARE):
    return chosen_kernels(sent({"source": source, **launch}))[0]


def demand_of(source, launch=SQUARE):
    return tally(Streams(analysis_of(source, launch).reading.kernel), NAIVE)


def answer(source, launch=SQUARE):
    return aristotle.predict(source=source, platform="h100", **launch)


DOTS = "for (int i = 0; i < 64; i++) s += a[y*64 + i]*b[x*64 + i];"


@pytest.mark.parametrize("test", ["x <= y", "x < y", "x > y", "x + y < n"])
@pytest.mark.parametrize(
    "form", ["if (!({test})) return; {work} o[y*n + x] = s;", "if ({test}) {{ {work} }} o[y*n + x] = s;"]
)
def test_a_triangle_takes_about_half_the_time_of_the_square(form, test):
    launch = SQUARE | {"group": [256, 1]}
    square, triangle = (answer(opencl(form.format(test=each, work=DOTS)), launch) for each in ("1", test))
    assert 0.35 < triangle.naive_us / square.naive_us < 0.7
    assert triangle.verdict == square.verdict == "gain"


@pytest.mark.parametrize(
    "border", ["(({0}) < 0 ? -({0}) : ({0}) >= n ? n - 1 - {1} : ({0}))", "(({0})*({0} + 1)/max({0} + 1, 1) % n)"]
)
def test_a_group_fetches_only_its_window_however_the_border_is_folded(border):
    window = "if (x >= n || y >= n) return; for (int i = -3; i <= 3; i++) for (int j = -3; j <= 3; j++)"
    window += " s += a[{}*n + {}]; o[y*n + x] = s;"
    plain = demand_of(opencl(window.format("clamp(y + i, 0, n - 1)", "clamp(x + j, 0, n - 1)")))
    folded = demand_of(opencl(window.format(border.format("y + i", "i"), border.format("x + j", "j"))))
    assert folded.fetched_sectors == pytest.approx(plain.fetched_sectors, rel=0.3)


@pytest.mark.parametrize(
    ("hidden", "plain"),
    [
        ("int p = y*n + x; o[p % n*n + p/n] = a[p];", "o[x*n + y] = a[y*n + x];"),
        (
            "for (int p = y*n, q = x; p < (y + 1)*n; p++, q += n) s += a[p]*b[q]; o[y*n + x] = s;",
            "for (int p = 0; p < n; p++) s += a[y*n + p]*b[p*n + x]; o[y*n + x] = s;",
        ),
    ],
    ids=["split ids", "running indices"],
)
def test_another_spelling_of_an_index_has_the_same_answer_and_is_rewritten(hidden, plain):
    sources = [opencl(f"if (x < n && y < n) {{ {body} }}") for body in (hidden, plain)]
    first, second = map(answer, sources)
    assert first.verdict == "gain" and first.stage == second.stage
    assert (first.naive_us, first.speedup) == pytest.approx((second.naive_us, second.speedup), rel=0.1)
    assert rewrite(analysis_of(sources[0]), choose_platform("h100")[0]).stage == first.stage


def test_ids_are_not_taken_for_a_row_and_a_column_where_the_column_can_be_too_long():
    kernel = analysis_of(
        opencl("int p = y*n + x; o[p % n*n + p/n] = a[p];"), SQUARE | {"args": {"n": 1000}}
    ).reading.kernel
    assert "%" in kernel.accesses[-1].index.text


@pytest.mark.parametrize(("length", "loads"), [("n", 2 * 64), ("64", 64)])
def test_a_private_array_is_in_scratch_memory_only_if_its_index_is_not_known(length, loads):
    body = f"float mine[64]; for (int p = 0; p < {length}; p++) mine[p] = x*p;"
    body += f" for (int p = 0; p < {length}; p++) s += mine[p]*a[p*2048 + x]; o[y*2048 + x] = s;"
    launch = SQUARE | {"args": {"n": 64}}
    assert demand_of(opencl(body), launch).loads == loads + 64 * (length == "n")
    assert ("`mine` at run time" in answer(opencl(body), launch).reason) == (length == "n")


TABLES = """__constant__ unsigned box[2][256];
__global__ void k(uint2 *blocks) {{
    uint2 s = blocks[blockIdx.x*256 + threadIdx.x];
    for (int r = 0; r < 20; r++)
        s = make_uint2(box[0][{0} & 255] ^ box[1][{1} & 255], box[0][{1} >> 24] ^ box[1][{0} >> 24]);
    blocks[blockIdx.x*256 + threadIdx.x] = s;
}}"""


def test_look_ups_in_constant_tables_miss_once_those_outgrow_their_cache():
    source, launch = TABLES.format("s.x", "s.y"), {"grid": 2**20, "group": 256}
    small, large = (demand_of(text, launch) for text in (source, source.replace("unsigned box", "long long box")))
    assert small.constant_misses < 0.01 * small.constant_passes
    assert large.constant_misses == pytest.approx(large.constant_passes / 4, rel=0.1)


def test_a_private_array_that_data_indexes_takes_a_line_for_each_work_item():
    body = "int bins[64]; for (int p = 0; p < 64; p++) bins[p] = 0;"
    body += " for (int p = 0; p < n; p++) bins[{} & 63]++; o[y*2048 + x] = bins[7];"
    launch = SQUARE | {"args": {"n": 10}}
    alike, apart = (demand_of(opencl(body.format(index)), launch) for index in ("p", "(int)a[p*2048 + x]"))
    assert (alike.scratch_scattered, apart.scratch_scattered) == (0, pytest.approx(2 * 10 * 24.3, rel=0.02))


def test_divergent_reads_of_constant_memory_are_each_counted_and_worth_staging():
    source, launch = TABLES.format("s.x", "s.y"), {"grid": 2**20, "group": 256}
    demand = demand_of(source, launch)
    assert demand.loads == 4 * 20 + 1 and demand.constant_passes > 20 * demand.loads
    assert answer(source, launch).verdict == "gain"
    assert "box_tile[" in rewrite(analysis_of(source, launch), choose_platform("h100")[0]).text


def test_outputs_of_one_split_counter_share_their_loads():
    nest = """__global__ void k(float *out, const float *in) {{
        int x = blockIdx.x*32 + threadIdx.x, y = blockIdx.y*4;
        float s[8] = {{}};
        for (int i = 0; i < 5; i++) {0} s[e] += in[(y + i + e/2)*3000 + x + e%2*1024];
        {0} out[(y + e/2)*2048 + x + e%2*1024] = s[e];
    }}""".format("for (int e = 0; e < 8; e++)")
    demand = demand_of(nest, {"grid": [1024, 512], "group": [32, 1]})
    assert (demand.loads, demand.stores) == (8 * 2, 8)


@pytest.mark.parametrize("seed", range(12))
def test_no_time_lies_outside_what_the_peak_rates_allow(seed):
    platform_model = choose_platform("h100")[0]
    streams = Streams(read_description(irregular(LARGE, Random(seed))).kernel)
    counted = count_as_written(streams, streams, platform_model.platform)
    least, most = counted.log_limits[0, 0]
    for shift in (-5, 5):
        model = platform_model.model
        wild = model._replace(time_network=SimpleNamespace(predict=lambda _, shift=shift: shift))
        assert least <= wild.forecast(counted).log_naive_ns[0] <= most
    assert least < platform_model.forecast(counted).log_naive_ns[0] < most


@pytest.mark.parametrize(("barrier", "loads"), [("", 16), ("barrier(CLK_LOCAL_MEM_FENCE);", 16 * 100)])
def test_no_load_is_hoisted_across_the_kernels_own_barrier(barrier, loads):
    body = "__local float best[256]; int l = get_local_id(1)*16 + get_local_id(0); for (int r = 0; r < n; r++) {"
    body += f" for (int d = 0; d < 16; d++) s += a[x*16 + d]*r; best[l] += s; {barrier} }} o[y*2048 + x] = best[l];"
    assert demand_of(opencl(body), SQUARE | {"args": {"n": 100}}).loads == loads


def test_an_argument_that_is_called_random_is_no_random_index():
    plain, named = (
        read_description({"grid": [4096], "args": {size: 7}, "maps": [{"name": "a", "index": f"x/{size}"}]}).kernel
        for size in ("n", "random_n")
    )
    assert not named.accesses[0].index.is_drawn
    assert tally(Streams(named), NAIVE) == tally(Streams(plain), NAIVE)


def test_an_index_that_a_ratio_scales_spans_what_it_reaches():
    body = "o[y*n + x] = a[({0})*2*n + ({1})];"
    scaled, plain = (demand_of(opencl(body.format(*ids))) for ids in (("y*2*n/2048", "x*2*n/2048"), ("2*y", "2*x")))
    assert scaled.fetched_sectors == pytest.approx(plain.fetched_sectors, rel=0.3)


def test_cudas_exact_division_costs_more_than_opencls():
    body = "float v = b[x]; o[x] = a[x]/(v*v*v*v*v*v*v);"
    cuda = f"__global__ void k(const float *a, const float *b, float *o) {{ int x = threadIdx.x; {body} }}"
    exact, fast = demand_of(cuda), demand_of(opencl(body))
    assert (exact.special_ops, exact.plain_ops) == (fast.special_ops, fast.plain_ops + 10)


def column_walks(rows):
    source = """__kernel void k(__global const float *a, __global float *o, int rows, int n) {
        float most = 0;
        for (int c = 0; c < n; c++) {
            float sum = get_global_id(0);
            for (int r = 0; r < rows; r++) sum += a[r*n + c]*sum;
            most = fmax(most, sum);
        }
        o[get_global_id(0)] = most;
    }"""
    return source, {"grid": [512], "group": [32], "args": {"rows": rows, "n": 512}}


def test_the_loads_of_a_round_down_a_column_miss_together():
    demand = demand_of(*column_walks(256))
    rounds, columns_to_a_sector = 512 * 256 / 4, 8
    assert demand.runtime_loop_rounds == pytest.approx(rounds / columns_to_a_sector, rel=0.05)
    assert demand.revisiting_rounds == pytest.approx(rounds - demand.runtime_loop_rounds, rel=0.05)
    assert demand.column_lines == 256


def test_a_column_that_outgrows_l1_costs_more_for_each_load():
    held, evicted = (answer(*column_walks(rows)).naive_us / rows for rows in (256, 4096))
    assert evicted > 1.5 * held
