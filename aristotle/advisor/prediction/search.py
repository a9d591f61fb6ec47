"""Ranks the tuned variants of a kernel by their estimated time."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from heapq import merge
from math import hypot
from operator import mul
from typing import NamedTuple

import numpy as np

from aristotle.advisor.prediction.answer import Basis
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.codegen.drafts import tuning_draft
from aristotle.codegen.unflattening import unflattened
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.rough import lone_loop
from aristotle.costmodel.model.scores import interval_around
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.variants.outline import KernelOutline, outline_of
from aristotle.costmodel.variants.ranking import VariantEstimates, estimated
from aristotle.costmodel.variants.stored import measured_speedups
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.expr import GROUP_IDS, LOCAL_IDS
from aristotle.ir.kernel import Kernel
from aristotle.ir.steps import LaunchShape
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.ir.vocabulary import as_code, vocabulary
from aristotle.store.connection import connect
from aristotle.transform.legality.tuning import check_tunable
from aristotle.transform.plan.tuned import tuned_plan
from aristotle.transform.refusals import RefusalError

_LEAST_ACTIVE = 0.9
_UNLIKE = 0.5  # the logarithm of a speed-up from which on a variant has errors of its own


class RankedTuning(NamedTuple):
    tuning: Tuning
    us: float
    speedup: float  # over the kernel as given
    interval: tuple[float, float]  # holds the speed-up nine times in ten
    basis: Basis


class Ranking:
    def __init__(
        self,
        kernel: Kernel,
        language: Language,
        platform_model: PlatformModel,
        write: Callable[[Tuning], LaunchShape | None],
        given_us: float | None = None,
        doubt: str | None = None,
    ) -> None:
        """`write` gives a tuning's free launch, or raises RefusalError. `given_us` is from the model of pairs."""
        self.kernel, self.language, self.platform_model = kernel, language, platform_model
        self._given_us, self._doubt = given_us, doubt
        self.launch_of = cache(write)

    @cached_property
    def _outline(self) -> KernelOutline:
        return outline_of(self.kernel)

    @cached_property
    def _estimates(self) -> VariantEstimates:
        return estimated(self._outline, self.language, self.platform_model.platform, self.platform_model.variant_model)

    @property
    def given_us(self) -> float:
        return self._given_us or self._estimates.given_us

    @cached_property
    def _measured(self) -> list[RankedTuning]:
        """By `tune --measure`. A shipped platform has only the kernels that its model was trained on."""
        if not self.platform_model.is_users:
            return []
        place = self.platform_model.place
        with connect(place.database) as connection:
            speedups = measured_speedups(connection, place.id, self.kernel, self.language)
        margin = float(self.platform_model.model.repeat_margin) if speedups else 0
        found = (
            RankedTuning(tuning, self.given_us / speedup, speedup, interval_around(speedup, margin), "measured")
            for tuning, speedup in speedups.items()
        )
        return sorted(found, key=lambda candidate: candidate.us)

    @property
    def modelled(self) -> Iterator[RankedTuning]:
        """The fastest first. Some are slower than the kernel as given, and the steps may yet refuse one."""
        estimates = self._estimates
        # The two models' errors on the kernel as given are about alike. One that a variant shares cancels.
        gains = np.clip(np.log(estimates.given_us / estimates.us), 0, _UNLIKE)
        disagreement = self.given_us / estimates.given_us
        times = estimates.us * disagreement * np.clip(disagreement, 0.5, 2) ** (-gains / _UNLIKE / 2)
        for tuning, us, margin in zip(estimates.tunings, times.tolist(), estimates.margins.tolist(), strict=True):
            interval = interval_around(self.given_us / us, hypot(margin, self.platform_model.added_margin))
            yield RankedTuning(tuning, us, self.given_us / us, interval, self.platform_model.basis)

    def candidates(self, is_free: bool, is_staged: bool | None = None) -> Iterator[RankedTuning]:
        """Those that can be trusted, the fastest first. Of a kind of which some were measured, only those."""
        measured = {each.tuning.kind for each in self._measured}
        modelled = () if self.doubt else (each for each in self.modelled if each.tuning.kind not in measured)
        for each in merge(self._measured, modelled, key=lambda candidate: candidate.us):
            if (is_free or not each.tuning.is_free) and is_staged in (None, bool(each.tuning.stage)):
                yield each

    def is_writable(self, tuning: Tuning) -> bool:
        try:
            self.launch_of(tuning)
        except RefusalError:
            return False
        return True

    @cached_property
    def doubt(self) -> str | None:
        """Why the model's figures cannot be trusted, if there is a reason."""
        platform, words = self.platform_model.platform, vocabulary(self.language)
        is_nvidia = architecture_of(platform).vendor == "nvidia" or platform.device.is_nvidia_gpu
        if self.platform_model.doubt:
            return self.platform_model.doubt
        if not (is_nvidia or self.platform_model.has_measured_variants):
            return f"no tuned variants were measured on {platform.name}"
        if self._doubt:
            return self._doubt
        if self._outline.active < _LEAST_ACTIVE:
            return f"a condition other than a bounds check leaves many {words.item}s idle"
        if not all(stream.is_regular for stream in self._outline.streams):
            return f"an index does not move by a fixed stride from one {words.item} to the next"
        if any(access.guard and access.loops for access in self.kernel.accesses):
            # A variant's counts give every work-item that loop, so its own time is no measure.
            return lone_loop(Streams(self.kernel), platform.rates, self._given_us or platform.rates.launch_us, words)
        return None


def search(analysis: Analysis, platform_model: PlatformModel, given_us: float | None = None) -> Ranking:
    """Raises RefusalError if the kernel cannot be tuned."""
    own, limit = analysis.in_own_file, platform_model.platform.device.local_bytes
    if own is None:
        raise RefusalError("an included file defines the kernel, and needs what the including file declares")
    form = unflattened(own)
    check_tunable(searched := form.analysis if form else own)
    reading, doubt = searched.reading, None
    assert reading.kernel
    if reading.unfollowed:
        doubt = "some of its accesses cannot be analysed"
    elif reading.kernel.scratch.names:
        doubt = f"{as_code(reading.kernel.scratch.names)} is indexed at run time, so it does not stay in registers"
    elif reading.is_ranged:
        doubt = "an index or a loop's length depends on data"
    elif _stores_twice_without_loops(searched):
        doubt = "it stores to one element twice, and how the compiler joins those stores decides its time"

    def write(tuning: Tuning) -> LaunchShape | None:
        launch = tuning_draft(own, tuning, limit).launch
        return launch.shape if launch else None

    return Ranking(reading.kernel, own.unit.language, platform_model, write, given_us, doubt)


def _stores_twice_without_loops(analysis: Analysis) -> bool:
    """A description has one access for both stores. Beside a loop, they take too little of the time to matter."""
    accesses = analysis.trace.accesses
    if any(each.context.loops for each in accesses):
        return False
    stores = (each for each in accesses if each.mode == "write" and each.region.storage == "global")
    places = [(each.region, each.offset, each.unit, each.context.guard) for each in stores]
    return len(set(places)) < len(places)


def search_described(kernel: Kernel, platform_model: PlatformModel, given_us: float | None = None) -> Ranking:
    """As if it were OpenCL with bounds checks. Raises RefusalError if it cannot be tuned."""
    if any(not expr.names.isdisjoint(LOCAL_IDS + GROUP_IDS) for expr in kernel.expressions):
        raise RefusalError("its indices depend on the group, and not on the global id alone")
    doubt = "an index depends on data" if any(expr.is_drawn for expr in kernel.expressions) else None

    def write(tuning: Tuning) -> LaunchShape | None:
        tuned_plan(kernel, tuning, platform_model.platform.device.local_bytes)
        sides = tuning.launched_group
        counts = (-(-items // each) for items, each in zip(kernel.grid, tuning.covered, strict=True))
        return LaunchShape(tuple(map(mul, counts, sides)), sides) if tuning.is_free else None

    return Ranking(kernel, "opencl", platform_model, write, given_us, doubt)
