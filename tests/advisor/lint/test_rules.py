"""Each rule against the examples in its entry of docs/reference/hints.md, and the hazards' harder cases."""

import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aristotle.advisor.lint.check import check
from aristotle.advisor.lint.rules import RULES
from aristotle.frontend.project.settings import Settings
from aristotle.frontend.project.sources import sent_source
from aristotle.ir.banks import conflict_degrees
from tests import ROOT

PAGE = (ROOT / "docs/reference/hints.md").read_text(encoding="utf-8")
ENTRIES = {entry.split()[0]: entry for entry in PAGE.split("\n## ")[1:]}


def hints(text, code, platforms=("h100",)):
    return [hint for hint in check(sent_source(text, Settings(platforms=platforms))).hints if hint.code == code]


def examples(code):
    return re.findall(r"```(?:c|cuda)\n(.*?)```", ENTRIES[code], re.DOTALL)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_rule_fires_on_its_first_example_and_not_on_its_second(rule):
    fires, quiet = examples(rule.code)
    assert ENTRIES[rule.code].startswith(f"{rule.code} {rule.name}\n")
    assert hints(fires, rule.code)
    assert not hints(quiet, rule.code)


@pytest.mark.parametrize("code", ["LM101", "LM102", "LM103", "LM201", "LM202", "LM203", "LM303"])
def test_a_hint_with_a_figure_names_its_platform(code):
    assert all("h200" in hint.message for hint in hints(examples(code)[0], code, ("h200",)))


@pytest.mark.parametrize("code", ["LM101", "LM103"])
def test_advice_is_only_information_until_a_platform_is_chosen(code):
    assert {hint.severity for hint in hints(examples(code)[0], code, ())} == {"information"}
    assert {hint.severity for hint in hints(examples(code)[0], code)} == {"warning"}


def test_the_best_pitch_is_counted_and_is_not_always_one_more():
    (hint,) = hints(examples("LM202")[0].replace("32", "16"), "LM202")
    assert "8-way" in hint.message
    assert "No pitch removes them all. Pad its rows from 16 to 18 elements to make them 2-way" in hint.message


def test_a_tiled_transpose_is_coalesced_and_its_tile_pays():
    assert not hints(examples("LM202")[1], "LM201")
    assert not hints(examples("LM202")[1], "LM103")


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
        ("s[l] = g[l]; SYNC; volatile __local int *v = s; if (l < 32) { v[l] += v[l + 32]; v[l] += v[l + 1]; }", False),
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
        s[l + 8] = g[l + 8];
        g[l] = s[l] + s[l + 8];
    }"""
    assert not hints(text, "LM302")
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
    assert race.message.endswith("add a barrier between them. Assumed: groups of 256 work-items.")
    (skip,) = hints(head + "if (l >= n) return; barrier(CLK_LOCAL_MEM_FENCE); g[l] = 0; }", "LM301")
    assert " when n=" in skip.message


@given(st.sampled_from([1, 2, 4, 8, 16]), st.lists(st.integers(-1, 300), min_size=32, max_size=32))
def test_conflict_degrees_equal_a_count_word_by_word(size, indices):
    lanes, worst = 32 * 4 // max(size, 4), 1
    for first in range(0, 32, lanes):
        busy = [index for index in indices[first : first + lanes] if index >= 0]
        words = {(index * size + byte) // 4 for index in busy for byte in range(size)}
        worst = max([worst, *Counter(word % 32 for word in words).values()])
    addresses = np.array([[index * size if index >= 0 else -1 for index in indices]])
    assert conflict_degrees(addresses, size).tolist() == [worst]


def test_absurd_sizes_and_shifts_are_survived():
    text = local_kernel("__local int huge[2147483647]; huge[l*30000000] = g[l << (n - 1)]; SYNC; g[l] = huge[l];")
    assert hints(text, "LM303")
