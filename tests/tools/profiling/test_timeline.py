import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aristotle.tools.profiling.recording import Run
from aristotle.tools.profiling.timeline import Timeline, slots
from tests.tools.profiling.launches import dispatched

rows = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 6), st.sampled_from([0, 2, 3])), min_size=1, max_size=30)


def run_of(groups):
    starts, lengths, unit = np.array(groups).T
    starts = starts - starts.min()
    return Run(starts, starts + lengths, unit.astype(np.int16))


def held(run, units):
    """By unit and by nanosecond, the slow way."""
    counts = np.zeros((units, run.span_ns))
    for start, end, unit in zip(*run, strict=True):
        counts[unit, start:end] += 1
    return counts


@given(rows, st.integers(1, 7))
def test_counts_equal_those_taken_at_every_nanosecond(groups, slices):
    run = run_of(groups)
    timeline, counts = Timeline(run, 5), held(run, 5)
    used = sorted(set(run.unit.tolist()))
    assert timeline.used.tolist() == used
    assert timeline.peaks.tolist() == np.maximum(1, counts[used].max(axis=1)).tolist()
    assert timeline.busy_ns.tolist() == (counts[used] > 0).sum(axis=1).tolist()
    assert timeline.device_peak == max(1, counts.sum(axis=0).max())
    assert timeline.first_start_ns.tolist() == [run.start_ns[run.unit == unit].min() for unit in used]
    assert timeline.last_end_ns.tolist() == [run.end_ns[run.unit == unit].max() for unit in used]
    assert timeline.mean_resident == pytest.approx(counts.mean())
    means = counts.repeat(slices, axis=1).reshape(5, slices, -1).mean(axis=2)
    assert timeline.levels(slices) == pytest.approx(means, abs=1e-9)


@given(rows)
def test_groups_in_one_slot_never_overlap_and_no_slot_is_spare(groups):
    run = run_of(groups)
    slot, widened = slots(run), run._replace(end_ns=np.maximum(run.end_ns, run.start_ns + 1))
    assert held(widened._replace(unit=run.unit * 32 + slot), 4 * 32).max() == 1
    for unit in set(run.unit.tolist()):
        assert slot[run.unit == unit].max() + 1 == held(widened, 4)[unit].max()


@pytest.mark.parametrize("fitting", [1, 3, 32])
def test_a_group_that_follows_within_a_tick_does_not_raise_the_peak(fitting):
    durations_ns = np.random.default_rng(1).uniform(5, 3000, 400 * fitting)
    assert set(Timeline(dispatched(durations_ns, fitting, units=4), 4).peaks) == {fitting}
