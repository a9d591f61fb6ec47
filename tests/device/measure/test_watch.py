"""The watch on a simulated GPU with a clock of its own. Its figures are those seen on an H100."""

from functools import partial
from itertools import cycle
from types import SimpleNamespace

import pytest

from aristotle.device.measure import watch
from aristotle.device.measure.busy import BusyError, shipped_rates
from aristotle.device.measure.watch import DriftMonitor, Reference
from aristotle.errors import AristotleError, InputError
from aristotle.store.places import shipped_places
from aristotle.store.records import Timing

SECOND = 1e9
SLICE_NS, ROUND_NS, LAUNCH_NS = 2.2e6, 570, 13e3


@pytest.fixture(scope="module")
def h100():
    return next(place.platform for place in shipped_places() if place.platform.name == "h100")


@pytest.fixture
def gpu(monkeypatch, h100):
    monkeypatch.delenv("ARISTOTLE_DRIFT")
    gpu = Simulated(h100)
    monkeypatch.setattr(watch, "perf_counter_ns", lambda: gpu.now)
    monkeypatch.setattr(watch, "monotonic", lambda: gpu.now / SECOND)
    monkeypatch.setattr(watch, "sleep", gpu.pass_seconds)
    return gpu


class Simulated:
    def __init__(self, platform):
        self.device, self.ops = platform.device, round(ROUND_NS * platform.rates.plain_ops_per_ns)
        self.now, self.causes = 0, []
        self.is_shared, self.slowdown = lambda: False, lambda: 1

    def pass_seconds(self, seconds):
        self.now += seconds * SECOND

    def during(self, start, end):
        """From now."""
        origin = self.now
        return lambda: origin + start * SECOND <= self.now < origin + end * SECOND

    def launch(self, rounds):
        """When shared, it waits out the other's time slice, and is interrupted only if it outlasts its own."""
        spent, wait = rounds * ROUND_NS * self.slowdown(), 0
        if self.is_shared():
            spent, wait = spent + spent // SLICE_NS * SLICE_NS, SLICE_NS
        self.now += LAUNCH_NS + wait + spent
        return SimpleNamespace(wait=lambda: None, profile=SimpleNamespace(start=0, end=round(spent)))

    def step(self, number):
        """Its number, when it began, and whether it was disturbed."""
        began, was_disturbed = self.now, self.is_shared() or self.slowdown() > 1
        self.pass_seconds(0.01)
        return number, began, was_disturbed or self.is_shared() or self.slowdown() > 1

    def watch(self, expected=None, ns_per_tick=1):
        return DriftMonitor(self.device, Reference(self.launch, self.ops, ns_per_tick), expected, self.causes.append)

    def batch(self, watched):
        return watched.measured([partial(self.step, number) for number in range(8)])


def begun(gpu):
    watched = gpu.watch()
    watched.begin()
    return watched


def test_a_quiet_batch_runs_once_and_pays_little(gpu):
    watched, start = begun(gpu), gpu.now
    assert [number for number, *_ in gpu.batch(watched)] == list(range(8))
    assert gpu.now - start < 1.03 * 0.08 * SECOND and not gpu.causes


@pytest.mark.parametrize("fault", ["shared", "throttled"])
def test_a_batch_that_drifts_is_measured_again_whole(gpu, fault):
    watched, start = begun(gpu), gpu.now
    spell = gpu.during(0.035, 40)
    if fault == "shared":
        gpu.is_shared = spell
    else:
        gpu.slowdown = lambda: 1.2 if spell() else 1
    results = gpu.batch(watched)
    assert [number for number, *_ in results] == list(range(8))
    assert all(began >= start + 40 * SECOND for _, began, _ in results)
    assert "busy or throttled" in gpu.causes[0]


def test_a_load_that_starts_and_ends_inside_a_batch_spoils_nothing(gpu):
    watched = begun(gpu)
    gpu.is_shared = gpu.during(0.025, 0.04)
    assert not any(was_disturbed for *_, was_disturbed in gpu.batch(watched))


def test_a_load_inside_one_pair_shows_in_its_samples(gpu):
    def timing(*naive_ns):
        return Timing(0, 0, 0, tuple((each, 10**6) for each in naive_ns))

    interrupted, one_outlier = timing(1e6, 3.2e6, 3.2e6), timing(1e6, 1e6, 3.2e6)
    watched, timings = begun(gpu), iter([interrupted, one_outlier])
    assert watched.measured([lambda: next(timings)], watched.is_even) == [one_outlier]


def test_a_device_that_is_shared_from_the_start_needs_no_stored_rates_to_show(gpu):
    gpu.is_shared = gpu.during(0, 30)
    watched = gpu.watch()
    assert all(began > 30 * SECOND for _, began, _ in gpu.batch(watched))
    assert watched.baseline.launch_ns == pytest.approx(LAUNCH_NS, rel=0.01)


def test_a_device_that_stays_busy_stops_with_the_cause(gpu):
    watched = begun(gpu)
    gpu.is_shared = lambda: True
    with pytest.raises(BusyError, match=r"H100.* takes 1\.9\d times as long as on the quiet device, and 120 s"):
        gpu.batch(watched)
    assert 120 * SECOND < gpu.now < 125 * SECOND


def test_a_device_that_drifts_in_every_batch_stops_too(gpu):
    watched = begun(gpu)

    def heating():
        spell = gpu.during(0, 0.3)
        gpu.slowdown = lambda: 1.5 if spell() else 1

    with pytest.raises(BusyError):
        watched.measured([heating])


def test_a_device_that_is_throttled_from_the_start_shows_against_the_shipped_rates(gpu, monkeypatch):
    gpu.slowdown = lambda: 1.4
    expected = shipped_rates(gpu.device._replace(driver="another"))
    with pytest.raises(BusyError, match=r"1\.40 times as long as this hardware's stored rates"):
        gpu.batch(gpu.watch(expected))
    assert shipped_rates(gpu.device._replace(compute_units=16)) is None
    monkeypatch.setenv("ARISTOTLE_DRIFT", "50")
    assert len(gpu.batch(gpu.watch(expected))) == 8


def test_a_noisy_cpu_is_not_busy(gpu):
    gpu.device, gpu.slowdown = gpu.device._replace(kind="cpu"), cycle([1, 1.1, 1.3, 1.05, 1.2, 1, 2.5]).__next__
    watched = gpu.watch()
    assert [len(gpu.batch(watched)) for _ in range(20)] == [8] * 20 and not gpu.causes


def test_times_stored_by_an_uncorrected_clock_are_not_joined(gpu, h100):
    stored = h100.rates._replace(plain_ops_per_ns=h100.rates.plain_ops_per_ns * 125 / 3)
    with pytest.raises(AristotleError, match="42 times too small"):
        gpu.watch(stored, 125 / 3).begin()


@pytest.mark.parametrize("name", ["ARISTOTLE_DRIFT", "ARISTOTLE_WAIT"])
@pytest.mark.parametrize("text", ["soon", "-1", "nan"])
def test_a_bad_setting_is_named(gpu, monkeypatch, name, text):
    monkeypatch.setenv(name, text)
    with pytest.raises(InputError, match=name):
        gpu.watch()


def test_a_single_slow_short_run_costs_no_long_run_and_no_second_timing(gpu):
    watched, start, slowdowns = begun(gpu), gpu.now, cycle([1.2, 1])
    gpu.slowdown = lambda: next(slowdowns)
    assert watched.measured([partial(gpu.pass_seconds, 0.01)] * 8) == [None] * 8
    assert gpu.now - start < 1.05 * 0.08 * SECOND
