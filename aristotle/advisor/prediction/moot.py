"""Arrays that have no plan of their own, and that no tile could help."""

from dataclasses import replace
from math import log

from aristotle.advisor.prediction.answer import ArrayPrediction
from aristotle.advisor.prediction.platforms import ExternalPlatform, PlatformModel
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.features import count_as_written
from aristotle.costmodel.model.scores import THRESHOLD
from aristotle.costmodel.model.trust import MOST_EXTRAPOLATION
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.builtins import IMAGE_REASON
from aristotle.frontend.source.indirect import LARGEST_TABLE_BYTES
from aristotle.ir.expr import name
from aristotle.ir.trace import MemoryAccess, Region
from aristotle.ir.unknowns import DATA, ITEM_SOURCES, has_unknown, is_unknown

_LEAST_REUSE = 1.5


def is_moot(array: ArrayPrediction, analysis: Analysis, streams: Streams, platform_model: PlatformModel) -> bool:
    if array.method == "gather":
        from aristotle.costmodel.gathering.analysis import survey_of  # few kernels need it

        return not survey_of(analysis).is_contended(array.name)
    if array.name in analysis.reading.regions:
        return is_streamed(array.name, streams) or _is_negligible({array.name}, streams, platform_model)
    for region, _, reason, depends_on_data in analysis.reading.unfollowed:
        if not region or region.name != array.name:
            continue
        if reason == IMAGE_REASON:
            return _is_sampled_once(region, analysis)
        if depends_on_data and (_is_only_stored(region, analysis) or _is_long_table(region, analysis)):
            return True
        # What a function with no body does to an array is not counted, so it has no bound.
        is_counted = not any(lost.region is region for lost in analysis.trace.unanalysable)
        return is_counted and _is_negligible(_described_as(region, analysis), streams, platform_model)
    return False


def is_streamed(name: str, streams: Streams) -> bool:
    """A group asks for no sector much more than once, or its one read is coalesced."""
    own = streams.of_array(name)
    warps = streams.warps
    asked = sum(warps * len(each.accesses) * each.repeats * each.request.sectors for each in own)
    touched = streams.footprints[own[0].accesses[0].array].group.sectors
    if not any(each.is_scattered for each in own):
        return is_read_once(name, streams) or asked < _LEAST_REUSE * touched
    # The footprint of an index with a division or a draw is only a box around it.
    is_exact = not any(word in access.index.text for each in own for access in each.accesses for word in "/%&^(")
    return is_exact and asked < THRESHOLD * touched


def is_read_once(name: str, streams: Streams) -> bool:
    return sum(len(each.accesses) * each.repeats for each in streams.of_array(name)) <= 1


def _described_as(region: Region, analysis: Analysis) -> set[str]:
    accesses = analysis.reading.accesses.items()
    return {access.array.name for access, sources in accesses if any(each.region is region for each in sources)}


def _is_negligible(names: set[str], streams: Streams, platform_model: PlatformModel) -> bool:
    """Whether the kernel would gain nothing even if these arrays cost nothing."""
    others = tuple(access for access in streams.kernel.accesses if access.array.name not in names)
    if isinstance(platform_model, ExternalPlatform) or not names or not others:
        return False
    without = Streams(replace(streams.kernel, accesses=others))
    forecast = platform_model.forecast(count_as_written(streams, without, platform_model.platform))
    # The trees have learnt only from staging, so the rules alone decide.
    return bool(forecast.extrapolation[0] <= MOST_EXTRAPOLATION and forecast.by_rules.log_speedups[0] < log(THRESHOLD))


def _is_sampled_once(image: Region, analysis: Analysis) -> bool:
    samples = [lost for lost in analysis.trace.unanalysable if lost.region is image]
    repeats = analysis.reading.simplifications.binding.repeats
    places = {(lost.node, lost.context.calls) for lost in samples}
    return len(places) <= 1 and all(repeats(lost.context.loops) == 1 for lost in samples)


def _is_only_stored(region: Region, analysis: Analysis) -> bool:
    """Stores to where data says cannot be collected in a tile. Nor can an update that is made once."""
    accesses = [access for access in analysis.trace.accesses if access.region is region]
    is_updated_once = any(each.mode == "write" for each in accesses) and not any(
        each.context.loops for each in accesses
    )
    return is_updated_once or all(access.mode == "write" for access in accesses)


def _is_long_table(region: Region, analysis: Analysis) -> bool:
    """As a neighbour's position is: each work-item picks anywhere in an array that the launch shows to be too long."""
    bind, trace = analysis.reading.simplifications.binding, analysis.trace

    def picks(access: MemoryAccess) -> frozenset[str]:
        symbols = frozenset(filter(is_unknown, access.offset.names))
        sources = trace.unknowns.sources(map(name, symbols))
        is_free = access.offset.names - symbols <= bind.sizes
        return symbols if is_free and sources & DATA and sources & ITEM_SOURCES else frozenset()

    def is_long(access: MemoryAccess) -> bool:
        reach = not has_unknown(access.offset) and bind.reach(bind(access.offset))
        return bool(reach and (reach[1] - reach[0]) * access.unit > LARGEST_TABLE_BYTES)

    own = [access for access in trace.accesses if access.region is region]
    if not all(picks(access) or not (has_unknown(access.offset) or access.context.loops) for access in own):
        return False
    long = {access.region for access in trace.accesses if is_long(access)}
    indices_of_long = {symbol for access in trace.accesses if access.region in long for symbol in picks(access)}
    return region in long or all(picks(access) <= indices_of_long for access in own)
