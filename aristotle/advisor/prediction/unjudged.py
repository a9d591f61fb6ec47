"""Whether "nothing to gain" can be said of a kernel that has a fault, or arrays with no verdict of their own."""

from dataclasses import replace

from aristotle.advisor.prediction.answer import ArrayPrediction, Prediction, cannot_tell
from aristotle.advisor.prediction.as_written import HAS_VERSIONS, mixes_versions, time_of
from aristotle.advisor.prediction.moot import is_moot, is_read_once, is_streamed
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.predictor import VariantPredictions, predict_variants
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.scores import rounded
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.describing import describe_trace, stand_in_kernel
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.indirect import SUPPOSED_TABLE
from aristotle.frontend.source.interpreter import is_interpreted
from aristotle.ir.trace import span_in_kernel
from aristotle.ir.vocabulary import as_code

_KEPT = ("platform", "basis", "grid", "group", "assumed", "maps", "kernel", "refused", "method")


def without_false_calm(
    prediction: Prediction, analysis: Analysis, variants: VariantPredictions | None, platform_model: PlatformModel
) -> Prediction:
    if platform_model.doubt:
        return prediction
    if (prediction.verdict, prediction.method) == ("gain", "stage") and mixes_versions(analysis):
        return _unknown(prediction, HAS_VERSIONS)
    has_no_plan = (prediction.verdict, prediction.method) == ("unknown", "stage") and not prediction.refused
    if not (has_no_plan or prediction.verdict in ("similar", "loss")):
        return prediction
    streams = variants.streams if variants else _stand_ins(analysis)
    if streams is None:
        return prediction
    if fault := not analysis.entry.guessed_macros and _first_fault(analysis):
        return prediction if has_no_plan else _unknown(prediction, f"{fault}; `aristotle lint` says more")
    unknown = [array for array in prediction.maps if array.verdict == "unknown"]
    moot = [array for array in unknown if is_moot(array, analysis, streams, platform_model)]
    supposed = _as_tables({array.name for array in unknown if array not in moot}, analysis, platform_model)
    moot += (array for array in unknown if supposed.get(array.name, array) is None)
    maps = tuple(_supposing(array, supposed.get(array.name)) for array in prediction.maps if array not in moot)
    labels = analysis.reading.labels
    unjudged = as_code(labels.get(array.name, array.name) for array in maps if array.verdict == "unknown")
    names = as_code(labels.get(array.name, array.name) for array in moot)
    saves_nothing = f"No tile has anything to save for {names or 'its arrays'}."
    if has_no_plan:
        is_settled = not unjudged and all(array.verdict != "gain" for array in maps)
        us = is_settled and time_of(streams, platform_model)
        return (
            _unchanged(replace(prediction, maps=maps, reason=saves_nothing, basis=platform_model.basis), us)
            if us
            else prediction
        )
    prediction = replace(
        prediction, maps=maps, reason=f"{prediction.reason} {saves_nothing}" if moot else prediction.reason
    )
    if unjudged and prediction.verdict == "similar":
        return _unknown(prediction, f"{unjudged} cannot be judged, and the other arrays gain nothing")
    return replace(prediction, reason=f"{prediction.reason} This leaves out {unjudged}.") if unjudged else prediction


def _first_fault(analysis: Analysis) -> str | None:
    """Code that counts on a warp in lockstep does its usual work, and so can be judged."""
    if not any(map(is_interpreted, analysis.trace.events)):
        return None
    # Most kernels have neither local memory nor barriers, and these take a while to load.
    from aristotle.frontend.hazards.lockstep import lockstep_of
    from aristotle.frontend.hazards.races import Race
    from aristotle.frontend.hazards.survey import survey_of_faults

    for fault in survey_of_faults(analysis).faults:
        in_lockstep = isinstance(fault.witness, Race) and lockstep_of(fault.witness, analysis)
        if fault.certainty != "guessed" and not in_lockstep:
            where = span_in_kernel(fault.events[0]).where
            if fault.region is None:
                return f"some {analysis.words.item}s can skip the barrier on {where}"
            what = "a race on" if fault.kind == "race" else "a fault in its use of"
            return f"it has {what} `{fault.region.name}`, on {where}"
    return None


def _stand_ins(analysis: Analysis) -> Streams | None:
    """The traffic of a kernel none of whose arrays is followed."""
    try:
        kernel = stand_in_kernel(analysis.unstaged.trace, analysis.facts)
    except UnreadableError:
        return None
    return Streams(kernel) if kernel else None


def _unchanged(prediction: Prediction, us: float) -> Prediction:
    """The best plan stages nothing."""
    times = {"naive_us": rounded(us), "staged_us": rounded(us)}
    return replace(prediction, verdict="similar", speedup=1.0, interval=(1.0, 1.0), local_bytes=0, **times)  # type: ignore[arg-type]


def _unknown(prediction: Prediction, why: str) -> Prediction:
    kept = {field: getattr(prediction, field) for field in _KEPT}
    return Prediction(verdict="unknown", reason=cannot_tell(why), **kept)


def _as_tables(names: set[str], analysis: Analysis, platform_model: PlatformModel) -> dict[str, ArrayPrediction | None]:
    """Of the arrays that data indexes without a bound. No tile holds a long one, so each is tried as a short one.

    None stands for one that has nothing to gain even then.
    """
    wanted = {lost.region for lost in analysis.reading.unfollowed if lost.depends_on_data and lost.region}
    wanted = {region for region in wanted if region.name in names}
    if not wanted:
        return {}
    try:
        reading = describe_trace(analysis.unstaged.trace, analysis.facts, supposes_tables=True)
    except UnreadableError:
        return {}
    arrays = {name: region for name, region in reading.regions.items() if region in wanted and name == region.name}
    if not (reading.kernel and arrays):
        return {}
    variants = predict_variants(reading.kernel, platform_model, arrays, analysis.words, reading.labels, is_singly=True)
    found: dict[str, ArrayPrediction | None] = {}
    for name in arrays:
        if (option := variants.options.get((name,))) and not option.doubt:
            figures = {"verdict": option.verdict, "speedup": rounded(option.speedup), "interval": option.interval}
            found[name] = ArrayPrediction(name=name, map=None, basis=option.basis, reason="", **figures)  # type: ignore[arg-type]
        elif is_read_once(name, variants.streams) or is_streamed(name, variants.streams):
            found[name] = None
    return found


def _supposing(array: ArrayPrediction, table: ArrayPrediction | None) -> ArrayPrediction:
    if table is None:
        return array
    if table.verdict == "gain":
        short = f"If the index reached only {SUPPOSED_TABLE} elements, staging would give {table.speedup:.2f}x."
        return replace(array, reason=f"{array.reason} {short}")
    reason = f"Its index depends on data. Staging would not pay even if that reached only {SUPPOSED_TABLE} elements."
    return replace(table, line=array.line, reason=reason)
