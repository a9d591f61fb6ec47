"""The checks find each kind of fault, and none in a faithful copy."""

import pytest

from tests.random_kernels.checking import DrawnRewrite, SeedReport
from tests.random_kernels.kernels import DrawnArray, DrawnKernel, draw_kernel
from tests.random_kernels.launches import Launches, TrialLaunch

STORE = "out[x] = a[x + 1];"
TILE = "__local int t[8]; t[x] = a[x + 1]; {} out[7 - x] = t[7 - x];"
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
# PoCL defines this macro, and Oclgrind does not.
ON_POCL = "\n#ifdef __x86_64__\n{}\n#endif\n"


def source(body):
    head = "__kernel void drawn(__global const int *a, __global int *out, int n)"
    return f"{head} {{ int x = get_global_id(0); {body} }}\n"


def checked(checker, *bodies, original=STORE, overlap=None):
    arrays = tuple(DrawnArray(name, "int", name == "out", True, None, True) for name in ("a", "out"))
    kernel = DrawnKernel(source(original), arrays, {"n": "int"}, (), 1, False, False, "int", ())
    trial, report = TrialLaunch("test", (8,), (8,), (0,), {"n": 2**31 - 1}, overlap), SeedReport(0)
    checker.check(kernel, [DrawnRewrite(source(body), (8,)) for body in bodies], [trial], report)
    return report


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("out[x] = a[x + 1] + (x == 7);", "difference"),
        (f"int unused = a[x]; {STORE}", "stray access"),
        (f"int unused = a[x + 2]; {STORE}", "stray access"),
        (TILE.format(""), "race"),
        (f"if (x) {BARRIER} {STORE}", "divergence"),
        (f"int unused = n + x; {STORE}", "signed overflow"),
        (f"int unused = 5u % x; {STORE}", "division by zero"),
        ("out[x] = missing;", "oclgrind cannot build it"),
    ],
)
def test_a_fault_is_found(checker, body, kind):
    assert [failure.kind for failure in checked(checker, body).failures] == [kind]


def test_faults_on_pocl_alone_are_told_apart_and_a_crash_spares_the_next_rewrite(checker):
    faults = (STORE + ON_POCL.format(fault) for fault in ("out[(long)n << 14] = 1;", "out[x]++;"))
    report = checked(checker, *faults, TILE.format(BARRIER))
    kinds = ["PoCL only: pocl crashed (Segmentation fault)", "PoCL only: difference"]
    assert [failure.kind for failure in report.failures] == kinds
    assert report.counts["runs on PoCL"] == 2
    assert report.counts["rewrites that took the staged path"] == 1


@pytest.mark.parametrize(
    ("original", "overlap", "cause"),
    [
        (STORE, ("out", "a", 0), "race"),
        ("out[x] = n + x;", None, "signed overflow"),
        ("for (;;);", None, "does not end"),
    ],
)
def test_a_launch_at_which_the_original_is_undefined_does_not_count(checker, original, overlap, cause):
    report = checked(checker, "out[x] = 0;", original=original, overlap=overlap)
    assert (report.skipped, report.failures, report.counts["rewrites checked"]) == ({cause: 1}, [], 0)


def test_overlapping_pointers_share_memory(checker):
    original, early = "out[x] = 5; out[x] += a[x + 1];", "int v = a[x + 1]; out[x] = 5 + v;"
    assert checked(checker, early, original=original).failures == []
    report = checked(checker, original, early, original=original, overlap=("out", "a", 1))
    assert [(failure.kind, failure.text) for failure in report.failures] == [("difference", source(early))]


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_a_random_kernel_pass_in_one_program(checker, seed):
    kernel, report = draw_kernel(seed), SeedReport(seed)
    launches = Launches(kernel, seed)
    checker.check(kernel, [DrawnRewrite(kernel.source, group) for group in launches.groups], launches.trials, report)
    assert report.failures == []
    assert report.counts["runs on PoCL"] >= 10
