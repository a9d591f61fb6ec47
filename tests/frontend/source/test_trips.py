"""Loops whose bounds alone would say that they run far longer than they do."""

import pytest

from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.transform.plan.plan import NAIVE
from tests.frontend.source.test_reading import analysis, opencl

LAUNCH = {"grid": (2**18,), "group": (128,), "args": {"n": 2**23 - 600, "w": 40}}


def kernel_of(body):
    return analysis(opencl(body), **LAUNCH).reading.kernel


@pytest.mark.parametrize(
    ("loop", "trips"),
    [
        ("for (int k = x*32; k < min(n, (x + 1)*32); k++)", 32),
        ("for (int k = x*w; k < min(x*w + w, 2*n); k++)", 40),
        ("for (int k = max(0, x - w); k <= min(n - 1, x + w); k++)", 81),
        ("for (int k = x >= w ? x - w : 0; k <= x; k++)", 41),
        ("for (int k = x/128*4096 + x%128; k < min(n, (x/128 + 1)*4096); k += 128)", 32),
        ("for (long k = (long)n*x/262144; k < (long)n*(x + 1)/262144; k++)", 32),
        ("for (int k = 0; k < n; k++) if (k >= w) break; else", 40),
    ],
)
def test_a_loop_is_as_long_as_most_work_items_run_it(loop, trips):
    kernel = kernel_of(f"{loop} s += a[k];")
    assert [most for _, most in kernel.trips.values()] == [pytest.approx(trips, abs=1)]


def test_a_clipped_window_costs_what_a_guarded_one_does():
    clipped = kernel_of("for (int k = max(0, x - w); k <= min(n - 1, x + w); k++) s += a[k];")
    guarded = kernel_of("for (int k = -w; k <= w; k++) if (x + k >= 0 && x + k < n) s += a[x + k];")
    ours, theirs = (tally(Streams(kernel), NAIVE) for kernel in (clipped, guarded))
    assert (ours.loads, ours.fetched_sectors) == pytest.approx((theirs.loads, theirs.fetched_sectors), rel=0.1)


def test_a_break_that_comes_late_leaves_the_loop_its_length():
    kernel = kernel_of("for (int k = 0; k < 100; k++) { if (x + k >= n) break; s += a[x + k]; }")
    assert list(kernel.trips.values()) == [(100, 100)]


def test_a_length_that_data_gives_is_known_only_at_run_time():
    kernel = kernel_of("int turns = a[x]; for (int k = 0; k < turns; k++) s += a[k*w + x];")
    (loop,) = kernel.loops.values()
    assert loop.stop.names and loop.stop.names <= kernel.runtime_args
