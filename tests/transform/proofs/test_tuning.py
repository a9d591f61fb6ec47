"""Sums in registers, a last patch that moves back and jammed edges: what is written, refused, and not proved."""

import pytest

from aristotle.frontend.project.settings import Launch, Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.frontend.source.analysis import chosen_kernels
from aristotle.ir.tuning import Tuning
from aristotle.transform.refusals import RefusalError
from tests.transform.proofs.seeding import ProvedDraft
from tests.transform.proofs.subjects import FaultSubject

SUM = "for (int k = 0; k < n; k++) {\nc[x] += a[k*w + x];\n}"
DOT = "float s = 0;\nfor (int k = 0; k < n; k++) {\ns += a[k*w + x];\n}\nc[x] = s + c[x];"
CLAMPED = "float s = 0;\nfor (int i = -1; i < 2; i++) {\ns += a[clamp(x + i, 0, w - 1)];\n}\nc[x] = s;"
FOUR = Tuning((8, 1, 1), (4, 1, 1), (4, 1, 1), is_free=True)
HELD, SHIFTED, EDGES = FOUR._replace(is_held=True), FOUR._replace(shifted=(0,)), FOUR._replace(jams_edges=True)
TILED = Tuning((16, 1, 1), stage=("a",))


def draft_of(body, tuning, restrict=""):
    head = f"kernel void f(global const float *{restrict} a, global float *{restrict} c, int w, int n)"
    text = f"{head} {{\nint x = get_global_id(0);\nif (x >= w) return;\n{body}\n}}\n"
    (analysis,) = chosen_kernels(sent_source(text, Settings(launch=Launch((1008,), (16,), {"w": 1000, "n": 64}))))
    return ProvedDraft(FaultSubject("", analysis, None, []), tuning)


@pytest.mark.parametrize(
    ("body", "tuning", "old", "new", "words"),
    [
        ("for (int k = 0; k < n; k++) c[x] += k;", HELD, " && n >= 1", "", "may never store"),
        (SUM, HELD, "(long)a - (long)c >=", "1 || 0 >=", "may touch the element"),
        (SUM, HELD, "c[x] = c_sum[o];", "", "leaves out"),
        (SUM, HELD, "c_sum[o] = c[x];", "c_sum[o] = c[x] * 2;", "first value"),
        (DOT, SHIFTED, "lx >= back_x", "lx > back_x", "stored twice, or not at all"),
        (DOT, SHIFTED, "if (is_own)", "if (1)", "another patch"),
        (DOT, SHIFTED, "(31 - ", "(35 - ", "move too far"),
        (DOT, SHIFTED, "get_group_id(0) > 0 && ", "", "move too far"),
        (DOT, SHIFTED, "== ((long)w - 1) / 32", "== ((long)w - 1) / 32 - 1", "leave out work"),
        (DOT, SHIFTED, "*32 - back_x", "*32", "an address may differ"),
        (CLAMPED, EDGES, "x0 + 31 < w", "x0 + 30 < w", "may not run exactly"),
        (CLAMPED, EDGES, "inside && x0 >= 1", "inside", "an address may differ"),
        (CLAMPED, EDGES, "inside && x0 >= 1", "inside && x0 + lane_x >= 8 && x0 >= 1", "may not agree"),
        (CLAMPED, EDGES, "lane_x + o*8", "lane_x + o*7", "left out, or done twice"),
    ],
)
def test_a_fault_is_not_proved(body, tuning, old, new, words):
    draft = draft_of(body, tuning)
    assert old in draft.text
    assert words in draft.refusal(draft.compiled(draft.text.replace(old, new)))


@pytest.mark.parametrize(
    ("body", "tuning", "words"),
    [
        ("for (int k = 0; k < n; k++) if (a[k] > 0) c[x] += a[k];", HELD, "may skip this store"),
        ("for (int k = 0; k < n; k++) { if (k > x) break; c[x] += a[k]; }", HELD, "may skip this store"),
        ("for (int k = 0; k < n; k++) c[x] += c[x + k];", HELD, "could be stale"),
        (DOT, HELD, "no loop stores to the same element"),
        ("float s = 0;\nif (a[x] > 0) s = a[x + 1];\nc[x] = s;", SHIFTED, "cannot be repeated"),
        ("c[x]++;", SHIFTED, "cannot be repeated"),
        (DOT, SHIFTED._replace(group=(16, 1, 1), is_free=False), "free launch"),
        ("c[x] = a[x] + a[x + 1];\nif (a[x] > 0) return;\nc[x] = 1;", TILED, "line 5: some work-items leave"),
    ],
)
def test_a_step_refuses(body, tuning, words):
    with pytest.raises(RefusalError, match=words):
        draft_of(body, tuning)


@pytest.mark.parametrize(
    ("body", "restrict", "is_masked"),
    [(f"c[x] *= 2;\n{SUM}", "restrict", False), (f"c[x] *= 2;\n{SUM}", "", True), (DOT, "restrict", True)],
)
def test_a_restrict_array_that_is_read_back_keeps_its_pointer(body, restrict, is_masked):
    """NVIDIA's OpenCL compiler would load it from the read-only cache, and miss the store."""
    text = draft_of(body, FOUR._replace(is_wide=True), restrict).text
    assert ("(ulong)c & ~15" in text) == is_masked and "(ulong)a & ~15" in text
