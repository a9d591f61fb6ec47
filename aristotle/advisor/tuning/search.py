"""Ranks the tuned variants of a kernel by their estimated time."""

from collections.abc import Iterator
from functools import cached_property
from math import exp
from typing import NamedTuple

from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.variants.ranking import VariantEstimates, estimated
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.tuning import Tuning
from aristotle.transform.legality.tuning import check_tunable

_LEAST_ACTIVE = 0.9


class RankedTuning(NamedTuple):
    tuning: Tuning
    us: float
    speedup: float  # over the kernel as given
    interval: tuple[float, float]  # holds the speed-up 90% of the time
    local_bytes: int


class Ranking:
    def __init__(self, analysis: Analysis, platform_model: PlatformModel, estimates: VariantEstimates) -> None:
        self.analysis, self.platform_model, self._estimates = analysis, platform_model, estimates
        self.given_us = estimates.given_us

    @property
    def candidates(self) -> Iterator[RankedTuning]:
        """The fastest first. Some are slower than the kernel as given, and the steps may yet refuse one."""
        estimates, spread = self._estimates, exp(self.platform_model.variant_model.margin)
        for tuning, us, local_bytes in zip(
            estimates.tunings, estimates.us.tolist(), estimates.local_bytes, strict=True
        ):
            speedup = self.given_us / us
            yield RankedTuning(tuning, us, speedup, (speedup / spread, speedup * spread), round(local_bytes))

    @cached_property
    def doubt(self) -> str | None:
        """Why the figures cannot be trusted, if there is a reason."""
        platform, words, outline = self.platform_model.platform, self.analysis.words, self._estimates.outline
        is_nvidia = architecture_of(platform).vendor == "nvidia" or "NVIDIA" in platform.device.name
        if not (is_nvidia or self.platform_model.has_measured_variants):
            return f"no variants were measured on {platform.name}"
        if self.analysis.reading.unfollowed:
            return "some of its accesses cannot be analysed"
        if self.analysis.reading.is_ranged:
            return "an index or a loop's length depends on data"
        if outline.active < _LEAST_ACTIVE:
            return f"a condition other than a bounds check leaves many {words.item}s idle"
        if not all(stream.is_regular for stream in outline.streams):
            return f"an index does not move by a fixed stride from one {words.item} to the next"
        return None


def search(analysis: Analysis, platform_model: PlatformModel) -> Ranking:
    """At the caller's launch and with a free one. Raises RefusalError if the kernel cannot be tuned."""
    check_tunable(analysis)
    kernel, platform = analysis.reading.kernel, platform_model.platform
    assert kernel
    estimates = estimated(kernel, analysis.unit.language, platform, platform_model.variant_model)
    return Ranking(analysis, platform_model, estimates)
