"""The time of a kernel with its own tiles as they are written, against the same kernel without them."""

from dataclasses import replace
from math import exp, hypot, log
from typing import NamedTuple

from aristotle.advisor.prediction.platforms import ExternalPlatform, PlatformModel
from aristotle.advisor.prediction.predictor import predict_variants
from aristotle.advisor.prediction.untiled import UntiledAnalysis
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.features import count_as_written
from aristotle.costmodel.model.rough import has_lone_loop, lone_loop, roughness
from aristotle.costmodel.model.scores import interval_around
from aristotle.costmodel.model.trust import MOST_EXTRAPOLATION
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.own_local import own_local
from aristotle.frontend.source.tile_fills import Fills
from aristotle.ir.kernel import Kernel
from aristotle.ir.trace import Barrier, Region
from aristotle.ir.vocabulary import Vocabulary
from aristotle.transform.refusals import RefusalError

HAS_VERSIONS = "it holds several versions of its code, and chooses between them as it runs"
# What reading tiles from source adds to the error of a speed-up, by `benchmarks.accuracy.own_tiles`.
_READING_MARGIN = log(1.2)


class OwnTilesEffect(NamedTuple):
    plain_us: float
    given_us: float
    margin: float
    on_regular_data: "OwnTilesEffect | None" = None  # if data gives an index or a loop's length

    @property
    def speedup(self) -> float:
        return self.plain_us / self.given_us

    @property
    def interval(self) -> tuple[float, float]:
        other = self.on_regular_data
        ends = interval_around(self.speedup, self.margin) + (other.interval if other else ())
        return min(ends), max(ends)


def own_tiles_effect(analysis: Analysis, platform_model: PlatformModel) -> OwnTilesEffect:
    """Raises RefusalError with the reason."""
    if isinstance(platform_model, ExternalPlatform):
        raise RefusalError(f"{platform_model.name} has no model")
    try:
        plain, given = analysis.reading.kernel, analysis.as_written
    except UnreadableError as error:
        raise RefusalError(analysis.locate(error)) from None
    if plain is None:
        raise RefusalError("none of its accesses to global memory can be analysed")
    if given is None or not _drawn(given) <= _drawn(plain) or _loads_ahead(analysis):
        return _as_planned(analysis, plain, platform_model)
    effect = _counted(plain, given, analysis.words, platform_model)
    plain, given = analysis.on_regular_data() if analysis.reading.is_ranged else (None, None)
    if plain and given:
        return effect._replace(on_regular_data=_counted(plain, given, analysis.words, platform_model))
    return effect


def _counted(plain: Kernel, given: Kernel, words: Vocabulary, platform_model: PlatformModel) -> OwnTilesEffect:
    streams = Streams(plain)
    counted = count_as_written(streams, Streams(given), platform_model.platform)
    forecast = platform_model.forecast(counted)
    if forecast.extrapolation[0] > MOST_EXTRAPOLATION:
        raise RefusalError(platform_model.unmeasured(counted.facts[0], words))
    plain_us = exp(forecast.log_naive_ns[0]) / 1000
    given_us = plain_us / exp(forecast.log_speedups[0])
    if lone := lone_loop(streams, platform_model.platform.rates, min(plain_us, given_us), words):
        raise RefusalError(lone)
    return OwnTilesEffect(plain_us, given_us, hypot(forecast.margins[0], _READING_MARGIN, roughness(streams).margin))


def conflicts_cost(analysis: Analysis, region: Region, platform_model: PlatformModel) -> float | None:
    """The kernel's time over that with no bank conflicts in this array, by the rules."""
    try:
        given = analysis.as_written
    except UnreadableError:
        return None
    if given is None or isinstance(platform_model, ExternalPlatform) or platform_model.doubt:
        return None
    bind = analysis.own_reading.simplifications.binding
    saved = own_local(bind, analysis.execution).wavefronts - own_local(bind, analysis.execution, region).wavefronts
    left = max(given.own_local.requests, given.own_local.wavefronts - saved)
    mended = replace(given, own_local=given.own_local._replace(wavefronts=left))
    counted = count_as_written(Streams(given), Streams(mended), platform_model.platform)
    return exp(platform_model.forecast(counted).by_rules.log_speedups[0])


def mixes_versions(analysis: Analysis) -> bool:
    """Whether the description of a kernel with tiles adds up versions of its code, of which a group runs one."""
    return (
        bool(analysis.tiles)
        and not analysis.interior
        and not (isinstance(analysis, UntiledAnalysis) and analysis.exact)
    )


def _loads_ahead(analysis: Analysis) -> bool:
    """Whether a loop stores to a tile what was loaded before that turn. The counts would make it wait for each load."""
    fills = Fills(analysis.trace)
    stores = (
        each
        for each in analysis.trace.accesses
        if each.region in analysis.tiles and each.mode == "write" and each.value
    )
    barriers = (event for event in analysis.trace.events if isinstance(event, Barrier))
    chunked = {loop for barrier in barriers for loop in barrier.context.loops}
    for store in stores:
        around = chunked.intersection(store.context.loops)
        inside = {around <= set(origin.load.context.loops) for origin in fills.origins(store.value) or ()}  # type: ignore[arg-type]
        if len(inside) == 2:
            return True
    return False


def _drawn(kernel: Kernel) -> set[str]:
    """The arrays with an index that is only guessed at."""
    return {access.array.name for access in kernel.accesses if access.index.is_drawn}


def _as_planned(analysis: Analysis, plain: Kernel, platform_model: PlatformModel) -> OwnTilesEffect:
    """Where the tiles cannot be counted as they are written, Aristotle's staging of the same arrays stands in."""
    staged = frozenset() if mixes_versions(analysis) else analysis.already_staged
    options = predict_variants(plain, platform_model, staged).options if staged else {}
    whole = next((option for stage, option in options.items() if set(stage) == staged and not option.doubt), None)
    if whole is None:
        raise RefusalError("the loads that fill its tiles cannot be followed" if analysis.interior else HAS_VERSIONS)
    return OwnTilesEffect(whole.naive_us, whole.naive_us / whole.speedup, hypot(whole.margin, _READING_MARGIN))


def time_of(streams: Streams, platform_model: PlatformModel) -> float | None:
    """In microseconds, of a kernel that has no plan to be set against."""
    if isinstance(platform_model, ExternalPlatform):
        return None
    forecast = platform_model.forecast(count_as_written(streams, streams, platform_model.platform))
    us = exp(forecast.log_naive_ns[0]) / 1000
    is_lone = has_lone_loop(streams, platform_model.platform.rates, us)
    return None if forecast.extrapolation[0] > MOST_EXTRAPOLATION or is_lone else us
