"""Noticing a busy or throttled device, by a reference kernel that is timed between measurements.

A GPU that two processes share runs each for a time slice, of about 2 ms on an H100. A short kernel's event time stays
as it was, but its launch waits. So a short run, by both clocks, follows every measurement and raises the suspicion;
a long run, which spans many slices, decides.
"""

from collections.abc import Callable, Sequence
from time import monotonic, perf_counter_ns, sleep
from typing import NamedTuple, TypeVar

import numpy as np
import pyopencl as cl

from aristotle.device.measure.busy import BusyError
from aristotle.device.measure.settings import drift_percent, wait_seconds
from aristotle.device.measure.timing import duration_ns
from aristotle.errors import AristotleError
from aristotle.store.records import Device, Rates, Timing

_Result = TypeVar("_Result")

_WAIT_SECONDS = 120.0
_PAUSE_SECONDS = 0.5
_TRIES = 3  # of a measurement, while only short runs are slow
_SHORT_RUNS = 3  # all are slow on a busy device; on a quiet H200 one in seven is, as our own workers load programs
_SAMPLES = 15
_QUIET_RUNS = 3  # long ones in a row, which end a wait
_MOST_RUNS = 12  # between two pauses; an idle GPU takes some to raise its clocks
_MOST_ROUNDS = 2**22
_LAUNCH_SLACK_NS = 1e5
_LEAST_INTERRUPTION_NS = 2e5


class _Habit(NamedTuple):
    short_ns: float  # at least; within a time slice
    long_ns: float
    drift_percent: float
    rate_error: float  # by which a stored rate can be too high


_GPU = _Habit(1e5, 1.6e7, 10, 1)
_CPU = _Habit(1e6, 1.5e8, 40, 1.5)


class Reference(NamedTuple):
    launch: Callable[[int], cl.Event]  # for this many rounds
    ops_per_round: int  # as `Rates.plain_ops_per_ns` counts them
    ns_per_tick: float = 1


class Baseline(NamedTuple):
    """The reference on the quiet device."""

    rounds: int  # of a short run
    short_ns: float
    launch_ns: float  # what the host's clock adds to that
    round_ns: float  # in a short run, or by the stored rates if they say less


class DriftMonitor:
    """`expected` holds earlier rates of this hardware. `on_wait` gets the cause, again and again while it lasts."""

    def __init__(
        self,
        device: Device,
        reference: Reference,
        expected: Rates | None = None,
        on_wait: Callable[[str], None] = lambda _: None,
        baseline: Baseline | None = None,
    ) -> None:
        self._name, self._reference, self._on_wait, self.baseline = device.name, reference, on_wait, baseline
        self._habit = _GPU if device.kind == "gpu" else _CPU
        self._most_slowdown = 1 + drift_percent(self._habit.drift_percent) / 100
        self._patience = wait_seconds(_WAIT_SECONDS)
        self._expected_ns = reference.ops_per_round / expected.plain_ops_per_ns if expected else float("inf")
        self._busy_since: float | None = None
        self._cause = ""

    def measured(
        self, steps: Sequence[Callable[[], _Result]], is_even: Callable[[_Result], bool] = lambda _: True
    ) -> list[_Result]:
        """The results of a batch during all of which the device was quiet. Raises BusyError."""
        self.begin()
        while (results := self._attempt(steps, is_even)) is None:
            self.wait()
        return results

    def begin(self) -> None:
        """Before a batch: returns when the device is quiet."""
        self._busy_since = None
        if not self.baseline or self.has_drifted():
            self._settle()

    def has_drifted(self) -> bool:
        return not self._seems_quiet() and not self._is_quiet()

    def wait(self) -> None:
        """Before a batch that drifted is measured again. Patience runs from that batch's first drift."""
        self._pause()
        self._settle()

    def hold(self) -> None:
        """Keeps a GPU at work for long enough that the host can queue several kernels behind this one."""
        if self.baseline and self._habit is _GPU:
            self._reference.launch(2 * self.baseline.rounds)

    def is_even(self, timing: Timing) -> bool:
        """False if most samples of a kernel were interrupted, by a load that came and went between two short runs."""
        usual, least = np.median(timing.samples_ns, axis=0), np.min(timing.samples_ns, axis=0)
        return bool(np.all(usual <= np.maximum(least * self._most_slowdown, least + _LEAST_INTERRUPTION_NS)))

    def _attempt(
        self, steps: Sequence[Callable[[], _Result]], is_even: Callable[[_Result], bool]
    ) -> list[_Result] | None:
        results = []
        for step in steps:
            for _ in range(_TRIES):
                result = step()
                if self._seems_quiet() and is_even(result):
                    break
                if not self._is_quiet():
                    return None
            results.append(result)
        return results

    def _seems_quiet(self) -> bool:
        assert self.baseline
        rounds, short_ns, launch_ns, _ = self.baseline
        most_ns = short_ns * self._most_slowdown
        runs = (self._timed(rounds) for _ in range(_SHORT_RUNS))
        return any(event <= most_ns and host <= most_ns + 2 * launch_ns + _LAUNCH_SLACK_NS for event, host in runs)

    def _is_quiet(self) -> bool:
        """Two runs, since our own workers interrupt a GPU for a moment when they load a program."""
        baseline = self.baseline
        assert baseline
        return any(self._passes(baseline) for _ in range(2))

    def _passes(self, baseline: Baseline) -> bool:
        rounds = baseline.rounds * max(1, round(self._habit.long_ns / baseline.short_ns))
        round_ns = self._timed(rounds)[0] / rounds
        if round_ns <= baseline.round_ns * self._most_slowdown:
            return True
        if baseline.round_ns < self._expected_ns * self._habit.rate_error:
            self._cause = f"{round_ns / baseline.round_ns:.2f} times as long as on the quiet device"
        else:
            self._cause = f"{round_ns / self._expected_ns:.2f} times as long as this hardware's stored rates say"
        return False

    def _settle(self) -> None:
        while True:
            baseline, passed = self.baseline or self._calibrated(), 0
            for _ in range(_MOST_RUNS):
                passed = passed + 1 if self._passes(baseline) else 0
                if passed == _QUIET_RUNS:
                    if not self.baseline:
                        # Once more, now that the clocks are up and launches do not wait.
                        again = self._calibrated()
                        self.baseline = again._replace(round_ns=min(again.round_ns, baseline.round_ns))
                    return
            self._pause()

    def _pause(self) -> None:
        cause = f"{self._name} is busy or throttled: a reference kernel takes {self._cause}"
        self._busy_since = monotonic() if self._busy_since is None else self._busy_since
        if monotonic() - self._busy_since >= self._patience:
            raise BusyError(
                f"{cause}, and {self._patience:g} s of waiting did not help. Nothing measured meanwhile was stored."
                " Stop the device's other work or let it cool, and run this again."
                f" To accept more than {self._most_slowdown - 1:.0%} of drift, set ARISTOTLE_DRIFT to a percentage"
            )
        self._on_wait(cause)
        sleep(_PAUSE_SECONDS)

    def _calibrated(self) -> Baseline:
        rounds = 1
        while min(self._timed(rounds)[0] for _ in range(3)) < self._habit.short_ns and rounds < _MOST_ROUNDS:
            rounds *= 2
        event_ns, host_ns = np.array([self._timed(rounds) for _ in range(_SAMPLES)]).T
        # Not the least: on a CPU an odd event reports little over half the usual time.
        short_ns, launch_ns = (float(np.quantile(times, 0.25)) for times in (event_ns, host_ns - event_ns))
        scale = self._reference.ns_per_tick
        if scale > 2 and short_ns / rounds > self._expected_ns * scale / 2:
            raise AristotleError(
                f"the stored times of {self._name} are {scale:.0f} times too small, as its event clock gives them,"
                " so new ones cannot join them; set ARISTOTLE_HOME to a new folder and collect again"
            )
        round_ns = min(short_ns / rounds, self._expected_ns * self._habit.rate_error)
        return Baseline(rounds, short_ns, max(0, launch_ns), round_ns)

    def _timed(self, rounds: int) -> tuple[int, int]:
        """By the device's clock and the host's."""
        start = perf_counter_ns()
        event = self._reference.launch(rounds)
        event.wait()
        host_ns = perf_counter_ns() - start
        return duration_ns(event), host_ns
