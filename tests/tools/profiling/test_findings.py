import numpy as np
import pytest

from aristotle.costmodel.occupancy.limits import Usage
from aristotle.tools.profiling.recording import Run
from aristotle.tools.profiling.summary import as_json, summarise
from tests.tools.profiling.launches import UNITS, dispatched, noisy_runs, recording_of


def figures_of(recording):
    return as_json(recording, summarise(recording))["original"]


def found_in(runs, fitting=None, **facts):
    return {own["kind"]: own["message"] for own in figures_of(recording_of(runs, fitting, **facts))["findings"]}


def found(durations_ns, fitting, **options):
    return found_in(noisy_runs(np.array(durations_ns), fitting, **options), fitting)


@pytest.mark.parametrize(("fitting", "waves"), [(1, 1), (1, 3), (4, 2), (8, 1), (8, 12), (32, 2)])
def test_a_balanced_launch_has_no_finding(fitting, waves):
    figures = figures_of(recording_of(noisy_runs(np.full(UNITS * fitting * waves, 5e4), fitting), fitting))
    assert (figures["findings"], figures["doubts"]) == ([], [])
    assert figures["peak_groups_per_unit"] == figures["computed"]["groups_per_unit"] == fitting


def test_unequal_groups_that_even_out_are_no_finding():
    assert found(np.random.default_rng(0).uniform(1e3, 3e4, UNITS * 4 * 30), 4) == {}


@pytest.mark.parametrize("fitting", [4, 8])
def test_groups_that_take_turns_on_a_saturated_unit_are_no_tail(fitting):
    assert found(np.repeat(np.arange(1, fitting + 1) * 2e4, UNITS), fitting) == {}


def test_a_last_wave_that_is_not_full_is_a_tail_and_no_imbalance():
    runs = [dispatched(np.full(2 * UNITS + 12, 1e5), 1)] * 3
    assert found_in(runs, 1) == {"tail": "Tail: the last 33% of the time runs on 12 of 132 compute units."}


def test_stragglers_of_a_full_wave_do_not_count_as_the_tails_units():
    durations_ns = np.full(2 * UNITS + 12, 1e5)
    durations_ns[UNITS + 20 : UNITS + 22] *= 1.02, 1.04
    assert "runs on 12 of 132 compute units" in found_in([dispatched(durations_ns, 1)] * 3, 1)["tail"]


@pytest.mark.parametrize(
    ("whole", "doubt"),
    [
        (None, "on 1 of 132 compute units"),
        (4, "on 1 of 132 compute units"),
        (5, "5 whole groups, and the occupancy limit is 4"),
    ],
)
def test_whole_groups_tell_early_warps_from_a_wrong_occupancy(whole, doubt):
    run = dispatched(np.full(UNITS * 4 * 3, 4e4), 4)
    run.end_ns[0] += 100
    figures = figures_of(recording_of([run] * 3, 4, whole_peak=whole))
    assert (figures["peak_groups_per_unit"], figures["peak_whole_groups_per_unit"]) == (5, whole)
    assert len(figures["doubts"]) == 1 and doubt in figures["doubts"][0]


def test_a_tail_can_be_on_every_unit():
    runs = [dispatched(np.full(10 * UNITS, 1e5), 8)] * 3
    assert found_in(runs, 8) == {
        "tail": "Tail: the last 50% of the time runs at most 264 groups, against 1,056 before."
    }


@pytest.mark.parametrize(("fitting", "waves", "every"), [(8, 1, 64), (8, 1, 7), (8, 4, 500), (1, 2, 10)])
def test_long_groups_are_an_imbalance(fitting, waves, every):
    durations_ns = np.full(UNITS * fitting * waves, 2e4)
    durations_ns[::every] *= 10
    durations_ns[every * (len(durations_ns) // every - 1)] *= 1.1
    messages = found(durations_ns, fitting)
    assert list(messages) == ["tail", "imbalance"]
    assert f"The slowest is group ({durations_ns.argmax()})" in messages["imbalance"]


def chunked(*durations_ns):
    """As a CPU's threads run them: each has its list."""
    ends = [np.cumsum(own) for own in durations_ns]
    unit = np.repeat(np.arange(len(ends)), list(map(len, ends))).astype(np.int16)
    return Run(np.concatenate(ends) - np.concatenate(durations_ns), np.concatenate(ends), unit)


def test_a_long_group_is_blamed_for_the_short_ones_that_it_delays():
    messages = found_in([chunked([10**5] + [10**4] * 15, [10**4] * 16)] * 3, units=2)
    assert "take 100 us, 10 times as long as the others. The slowest is group (0)" in messages["imbalance"]


def test_interruptions_are_not_the_kernels_fault():
    def interrupted(at):
        durations_ns = np.full(32, 10**4)
        durations_ns[at] = 10**6
        return chunked(durations_ns[:16], durations_ns[16:])

    assert list(found_in([interrupted(at) for at in (15, 31, 3)], units=2)) == ["tail"]
    steady = chunked([10**5] * 16, [10**5] * 16)
    assert found_in([interrupted(15), steady, steady], units=2) == {}


def test_too_few_groups():
    assert (
        "has 12, and 1,056 fit at once. That leaves 120 of 132 compute units idle"
        in found([1e5] * 12, 8)["too_few_groups"]
    )
    assert list(found([1e5] * 264, 8)) == ["too_few_groups"]
    assert found_in([chunked([10**4] * 9)] * 3, units=2) == {
        "idle_units": "Partly idle: all 9 groups ran on 1 of 2 compute units."
    }


def test_ramp_up():
    assert list(found([1e4] * UNITS * 32 * 3, 32, gap_ns=2)) == ["ramp_up"]
    late = Run(np.array([0, 40_000]), np.array([100_000, 100_000]), np.array([0, 1], np.int16))
    assert found_in([late] * 3, units=2) == {
        "ramp_up": "Ramp-up: the first 40% of the time runs on 1 of 2 compute units."
    }


def test_groups_too_short_for_the_dispatcher_leave_gaps_and_no_tail():
    messages = found([400.0] * 40_000, 32)
    assert list(messages) == ["gaps"] and " of the 32 that fit" in messages["gaps"]


@pytest.mark.parametrize(
    ("facts", "doubt"),
    [
        ({"instrumented_us": 112.0}, "changes the time by +12%"),
        ({"instrumented_usage": Usage(256, 34)}, "6 groups fit, not 8"),
        ({"usage": Usage(256, 64), "instrumented_usage": Usage(256, 64)}, "above the occupancy limit"),
    ],
)
def test_what_casts_doubt_is_said(facts, doubt):
    assert doubt in figures_of(recording_of(noisy_runs(np.full(UNITS * 8, 5e4), 8), 8, **facts))["doubts"][0]


def test_a_coarse_clock_shows_no_tail():
    figures = figures_of(recording_of(noisy_runs(np.full(UNITS + 12, 1e4), 1), 1)._replace(tick_ns=1024))
    assert figures["findings"] == [] and "too short for clock ticks of 1,024 ns" in figures["doubts"][0]
