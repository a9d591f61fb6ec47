"""The `gathering` probe: kernels with global atomics, each timed against what `rewrite` makes of it."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from time import monotonic
from typing import NamedTuple

import numpy as np

from aristotle.codegen.drafts import gathering_draft
from aristotle.codegen.text import Text
from aristotle.costmodel.gathering.analysis import AtomicsAnalysis
from aristotle.costmodel.gathering.stored import GatheringPair, figures_of
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.device.measure.choosing import FoundDevice
from aristotle.device.measure.devices import kernel_files
from aristotle.device.measure.queues import Function
from aristotle.device.measure.timing import Launch, Precision, time_pair
from aristotle.device.probing.gathering_pairs import (
    CORE,
    KINDS,
    MOST_BINS,
    LaunchPoint,
    further_shapes,
    points,
    surveyed,
)
from aristotle.device.probing.harness import Figures, ProbeHarness, WrongResultError, attempt
from aristotle.store.probes import VariantResult

_WIDE_ATOMICS = "cl_khr_int64_base_atomics"
_SHARE_STEPS = 2**16
_MOST_PAIRS = 1600  # which keeps fitting quick


class ProbeBudget(NamedTuple):
    seconds: float  # after which no pair beyond the core is begun
    key_powers: tuple[int, int]
    points: int  # for each shape
    precision: Precision


def effort_for(kind: str, quick: bool) -> ProbeBudget:
    if kind != "cpu":
        return ProbeBudget(10 if quick else 90, (16, 26), 4, Precision(0.01, 1e7))
    if quick:
        return ProbeBudget(0, (14, 19), 8, Precision(0.03, 2e7))
    return ProbeBudget(80, (14, 21), 8, Precision(0.02, 6e7))


def run(found: FoundDevice, quick: bool) -> Iterator[VariantResult]:
    is_cpu = found.device.kind == "cpu"
    effort, bench, random = effort_for(found.device.kind, quick), PairBench(found), Random(0)
    deadline = monotonic() + effort.seconds
    core = [shape if is_cpu else shape._replace(group=None) for shape in CORE]
    has_wide = bench.queue.has_wide_atomics
    if not has_wide:
        yield VariantResult("64-bit sums", "unsupported", {}, f"the device lacks {_WIDE_ATOMICS}")
    most = min(effort.key_powers[1], (found.device.buffer_bytes // 4).bit_length() - 1)
    powers, seen = (effort.key_powers[0], most), set()
    most_group = bench.queue.limits().line(1024)
    for number, shape in enumerate([*core, *islice(further_shapes(is_cpu), _MOST_PAIRS // effort.points - len(core))]):
        for point in islice(points(shape, powers, most_group, random), effort.points):
            if number >= len(core) and monotonic() > deadline:
                return
            if (has_wide or KINDS[shape.kind].type != "ulong") and point.label not in seen:
                seen.add(point.label)
                yield from filter(None, [bench.measure(point, effort.precision)])


class PairBench:
    def __init__(self, found: FoundDevice) -> None:
        self._harness = ProbeHarness(found, profiles=True)
        self.queue = self._harness.queue
        self._kernels: dict[str, Function] = {}
        self._fill = self.queue.build(kernel_files("prelude.cl", "gathering_keys.cl"))["fill_keys"]
        self._keys, self._zeros = self._harness.zeros(1), self._harness.zeros(1)
        self._bins = [self._harness.zeros(2 * MOST_BINS) for _ in range(2)]

    def measure(self, point: LaunchPoint, precision: Precision) -> VariantResult | None:
        """None for a pair that Aristotle would not advise on."""
        survey = surveyed(point, self._harness.device.local_bytes)
        return None if survey is None else attempt(point.label, self._figures, point, survey, precision)

    def _figures(self, point: LaunchPoint, survey: AtomicsAnalysis, precision: Precision) -> Figures:
        shape = point.shape
        gathered = Text(shape.source).edited(gathering_draft(survey.analysis, list(survey.windows.values())).edits)
        self._make_keys(point)
        before, after = (self._launcher(source, point) for source in (shape.source, gathered))
        direct_bins, gathered_bins = (self._result(launch, point) for launch in (before, after))
        if not direct_bins.any() or not np.array_equal(direct_bins, gathered_bins):
            raise WrongResultError("the two kernels give different sums, or none")
        timing = time_pair(before, after, precision)
        work = survey.by(widths_of(self._harness.device)).work(survey.windows, point.data)
        return figures_of(GatheringPair(shape.family, work, timing.naive_us, timing.staged_us))

    def _kernel(self, source: str) -> Function:
        if source not in self._kernels:
            self._kernels[source] = self.queue.build(source)["pair"]
        return self._kernels[source]

    def _make_keys(self, point: LaunchPoint) -> None:
        if self._keys.size < 4 * point.keys:
            self._keys = self._harness.zeros(1 << (point.keys - 1).bit_length())
        if self._zeros.size < 4 * point.zeros:
            self._zeros = self._harness.zeros(point.zeros)
        shares = (round(share * _SHARE_STEPS) for share in point.data)
        # A sum has no bins, and its keys are only amounts.
        bins = point.shape.bins if KINDS[point.shape.kind].has_bins else 256
        arguments = (self._keys, point.keys, point.shape.key_bytes, bins, *shares)
        self._harness.launcher(self._fill, [point.keys], [self._harness.limits(self._fill).line(64)], *arguments)()

    def _launcher(self, source: str, point: LaunchPoint) -> Launch:
        launch = point.launch
        arguments = (self._keys, *self._bins, self._zeros, *map(np.int32, launch.args.values()))
        return self._harness.launcher(self._kernel(source), launch.grid or (), launch.group or (), *arguments)

    def _result(self, launch: Launch, point: LaunchPoint) -> np.ndarray:
        found = np.zeros((2, MOST_BINS if point.length else 2 * point.shape.bins + 2), np.uint32)
        for memory, host_bins in zip(self._bins, found, strict=True):
            self.queue.write(memory, host_bins)
        launch()
        for memory, host_bins in zip(self._bins, found, strict=True):
            self.queue.read(memory, host_bins)
        return found
