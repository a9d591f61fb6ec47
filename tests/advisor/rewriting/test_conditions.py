"""Tests around a staged access: what is predicted, what is drafted and what is proved agree."""

import pytest

from aristotle.advisor.prediction.choosing import choose_platform
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.predictor import planner_for
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.codegen.drafts import staging_draft
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.frontend.project.settings import Launch
from aristotle.tools.ship.training_kernels import TrainingKernel
from aristotle.transform.plan.plan import NAIVE
from aristotle.transform.refusals import RefusalError

HEAD = """__kernel void k(__global const float *restrict a, __global const float *restrict b,
                          __global float *restrict out, int n, int d, int m)"""
SEAMS = (
    "if (x >= t) s += a[x - t]; else s += b[d + x - t];",
    "if (x < t) s += b[d + x - t]; else s += a[x - t];",
    "s += x >= t ? a[x - t] : b[d + x - t];",
)
NESTED = """for (int c = 0; c < m; c++) {
    float s = 0;
    for (int e = 0; e < d; e++) s += a[x*d + e] * b[c*d + e];
    out[x*m + c] = s;
}"""


def analysis_of(body, grid=(2**22,), group=(64,), id_type="int", **sizes):
    text = f"{HEAD} {{ {id_type} x = get_global_id(0), y = get_global_id(1); {body} }}"
    return TrainingKernel("k", text, Launch(grid, group, {"n": grid[0], "d": 32, "m": 128} | sizes)).analysis()


def summed(turn, counter="int"):
    return f"float s = 0; for ({counter} t = 0; t < d; t++) {{ {turn} }} out[x] = s;"


@pytest.fixture
def h100():
    return choose_platform("h100")[0]


@pytest.mark.parametrize("seam", SEAMS)
def test_a_branch_that_interior_groups_settle_is_proved_and_costs_them_nothing(h100, seam):
    analysis = analysis_of(summed(seam))
    rewritten = rewrite(analysis, h100, ["a"])
    assert rewritten.plan.is_interior and rewritten.text.count("b[d + x - t]") == 1
    streams = Streams(analysis.reading.kernel)
    assert tally(streams, rewritten.plan).guard_ops == 0 < tally(streams, NAIVE).guard_ops


@pytest.mark.parametrize(("grid", "turn"), [(4096, SEAMS[0]), (2**22, "if (2*x < n) s += a[x + t];")])
def test_a_small_launch_or_a_test_that_many_groups_fail_stays(h100, grid, turn):
    assert not analyse(analysis_of(summed(turn), (grid,)), h100).variants.options["a",].plan.is_interior


def test_an_unsigned_index_needs_an_address_for_each_load():
    signed, unsigned = (analysis_of(summed("s += a[x + t];", each), id_type=each) for each in ("int", "uint"))
    assert (signed.reading.kernel.unsigned, unsigned.reading.kernel.unsigned) == (frozenset(), {"a"})
    few, many = (tally(Streams(each.reading.kernel), NAIVE).addresses for each in (signed, unsigned))
    assert few < 4 and many >= 32


def test_a_fill_inside_another_chunked_loop_follows_that_loops_counter(h100):
    rewritten = rewrite(analysis_of(NESTED, (4096,), d=256), h100, ["a", "b", "out"])
    assert len(rewritten.plan.chunks) == 2


CLAMPED = "a[min(max(y + j, 0), n - 1)*n + min(max(x + i, 0), n - 1)]"
UNWRITABLE = {
    "nested chunks under a test": (f"if (x >= n) return; {NESTED}", (4096,), (64,), ["a", "b", "out"], "both be cut"),
    "a test that wraps around": (
        "float s = 0; for (int t = 0; t < d; t++) if (t < x % d) s += a[t]; out[x] = s;",
        (4096,), (64,), ["a"], "no simple rule",
    ),
    "a triangle of windows": (
        "if (x + y >= n) return; float s = 0; for (int j = -2; j < 3; j++) for (int i = -2; i < 3; i++)"
        f" s += {CLAMPED}; out[y*n + x] = s;",
        (2048, 2048), (8, 8), ["a"], "no simple rule",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("body", "grid", "group", "stage", "why"), UNWRITABLE.values(), ids=UNWRITABLE)
def test_what_no_proof_would_accept_is_refused_before_it_is_advised(h100, body, grid, group, stage, why):
    analysis = analysis_of(body, grid, group, d=256)
    plan = planner_for(analysis.reading.kernel, h100.platform).plan(stage)
    with pytest.raises(RefusalError, match=why):
        staging_draft(analysis, plan, h100.platform.device.local_bytes)
