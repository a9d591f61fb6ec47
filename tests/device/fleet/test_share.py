from collections import Counter
from time import monotonic

from hypothesis import given
from hypothesis import strategies as st

from aristotle.device.collect.collection import Round
from aristotle.device.fleet.share import Share

NEVER = float("inf")


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["take", "take", "store", "store", "lose"])), max_size=80))
def test_each_job_is_stored_once_and_rounds_do_not_overlap(steps):
    stored = []

    def rounds():
        for first, last in ((0, 4), (4, 4), (4, 15)):
            assert sorted(stored) == list(range(first))
            yield Round(iter(range(first, last)), 2, NEVER)

    share, out = Share(rounds()), [[], [], []]
    for device, step in steps + [(device, step) for device in range(3) for step in ("take", "store")] * 20:
        if step == "take":
            out[device] += share.take(1).jobs
        elif step == "lose":
            share.give_back(out[device])
            out[device] = []
        elif out[device]:
            stored.append(out[device].pop(0))
            share.settle()
    assert share.is_finished
    assert Counter(stored) == Counter(range(15))


def test_past_the_deadline_nothing_is_dealt_and_what_is_out_is_awaited(monkeypatch):
    share = Share(iter([Round(iter(range(100)), 2, monotonic() + 100)]))
    jobs = share.take(1).jobs
    monkeypatch.setattr("aristotle.device.fleet.share.monotonic", lambda: NEVER)
    assert (share.take(5), share.is_finished) == (([], 2, True), False)
    share.give_back(jobs)
    assert (share.take(5).jobs, share.is_finished) == ([], True)
