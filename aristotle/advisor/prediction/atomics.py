"""The answer for a kernel with global atomics: what gathering them in local memory gains."""

from dataclasses import replace
from functools import lru_cache
from math import exp, hypot, log
from typing import NamedTuple

from aristotle.advisor.prediction.answer import (
    ArrayPrediction,
    DataPrediction,
    Prediction,
    RefusedPlan,
    cannot_tell,
    unknown_array,
)
from aristotle.advisor.prediction.launching import with_launch_cost
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.reasons import GPU_LIMITS
from aristotle.advisor.prediction.writability import why_refused
from aristotle.costmodel.gathering.analysis import HOT, UNIFORM, AtomicsAnalysis, survey_of
from aristotle.costmodel.gathering.features import count_gatherings, gathering_inputs
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.model.scores import THRESHOLD, interval_around, rounded, verdict
from aristotle.costmodel.model.trust import MOST_EXTRAPOLATION, is_inconclusive
from aristotle.frontend.project.settings import USUAL_BINS
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.banks import WARP
from aristotle.store.records import Platform
from aristotle.transform.gathering.windows import Window
from aristotle.transform.refusals import RefusalError

# No sums of floats are measured. They count as those of 64-bit integers, for which a GPU runs the same loop.
_FLOAT_MARGIN = log(1.5)
_DATA = {"uniform": "on uniform data", "hot": "if all updates hit one bin", "rare": "if 1 in 100 passes the condition"}
_LIMITS = GPU_LIMITS | {
    "local": "its work in {words.local_memory}",
    "latency": "latency",
    "cache": "the rate of global atomics",
    "line": "atomics that contend for one cache line",
    "address": "atomics that contend for one address",
}


class GatheringForecast(NamedTuple):
    speedup: float
    margin: float  # of its logarithm, for a 90% interval
    direct_us: float
    limits: tuple[str, ...]  # the busiest resources, direct and gathered

    @property
    def interval(self) -> tuple[float, float]:
        return interval_around(self.speedup, self.margin)


class GatheringPrediction(NamedTuple):
    """Gathering some arrays. Without `doubt`, `forecasts` has one for each kind of data, the uniform first."""

    names: tuple[str, ...]
    local_bytes: int
    forecasts: dict[str, GatheringForecast]
    doubt: str | None
    refusal: str | None = None  # why it cannot be written, where it might be advised

    @property
    def may_gain(self) -> bool:
        """For some kind of data."""
        return any(verdict(forecast.speedup) == "gain" for forecast in self.forecasts.values())

    @property
    def refused(self) -> RefusedPlan | None:
        return RefusedPlan(self.names, self.speedup, self.refusal, "gather") if self.speedup and self.refusal else None

    @property
    def speedup(self) -> float | None:
        return None if self.doubt else rounded(self.forecasts["uniform"].speedup)

    @property
    def interval(self) -> tuple[float, float] | None:
        """Over all kinds of data."""
        ends = [end for forecast in self.forecasts.values() for end in forecast.interval]
        return None if self.doubt else (min(ends), max(ends))

    @property
    def by_data(self) -> tuple[DataPrediction, ...]:
        return tuple(
            DataPrediction(data, verdict(rounded(forecast.speedup)), rounded(forecast.speedup), forecast.interval)
            for data, forecast in self.forecasts.items()
            if len(self.forecasts) > 1
        )


def predict_gathering(
    survey: AtomicsAnalysis, names: tuple[str, ...], platform_model: PlatformModel
) -> GatheringPrediction:
    if model := platform_model.probed.gathering:
        survey = survey.by(platform_model.probed.gathering_pairs[0].work.widths)
        return forecast_gathering(survey, names, model, platform_model.platform, platform_model.added_margin)
    why = f"gathering is not measured on {platform_model.name}; run `aristotle probe` on that device"
    return GatheringPrediction(names, survey.local_bytes(names), {}, why)


def forecast_gathering(
    survey: AtomicsAnalysis, names: tuple[str, ...], model: Model, platform: Platform, added_margin: float = 0
) -> GatheringPrediction:
    kinds = survey.kinds_of_data(names) or {"uniform": UNIFORM}
    counted = count_gatherings([survey.work(names, data) for data in kinds.values()], platform)
    has_floats = any(survey.windows[name].has_floats for name in names)
    found = model.forecast(counted, hypot(added_margin, _FLOAT_MARGIN * has_floats))
    resources, busiest = gathering_inputs(platform).resources, found.by_rules.resources.argmax(axis=-1)
    forecasts = {
        kind: GatheringForecast(
            exp(found.log_speedups[number]),
            float(found.margins[number]),
            exp(found.log_naive_ns[number]) / 1000,
            tuple(resources[resource] for resource in busiest[number]),
        )
        for number, kind in enumerate(kinds)
    }
    if found.extrapolation.max() > MOST_EXTRAPOLATION:
        why = "these atomics are far outside the range measured on this platform; time them with `aristotle verify`"
    elif is_inconclusive(log(forecasts["uniform"].speedup), forecasts["uniform"].margin):
        why = "the 90% interval includes both a gain and a loss; a full `aristotle probe` would narrow it"
    else:
        why = None
    return GatheringPrediction(names, survey.local_bytes(names), {} if why else forecasts, why)


def gathering_options(survey: AtomicsAnalysis, platform_model: PlatformModel) -> list[GatheringPrediction]:
    """Each array that can be gathered, and all that fit together. The best comes first."""
    limit = platform_model.platform.device.local_bytes
    able = [window for window in survey.windows.values() if not survey.obstacle(window, limit)]
    together, room = [], survey.room_bytes(limit)
    for window in sorted(able, key=lambda window: window.local_bytes):
        room -= window.local_bytes
        if room >= 0:
            together.append(window.name)
    subsets = [tuple(window.name for window in able if window.name in together), *((window.name,) for window in able)]
    options = [predict_gathering(survey, names, platform_model) for names in dict.fromkeys(filter(None, subsets))]
    options = [
        option._replace(refusal=_refusal(survey, option.names)) if option.may_gain or option.doubt else option
        for option in options
    ]
    return sorted(options, key=lambda option: -(option.speedup or 0))


@lru_cache(maxsize=16)
def _refusal(survey: AtomicsAnalysis, names: tuple[str, ...]) -> str | None:
    """By the step's own checks and the printer. A kernel in an included file is rewritten there."""
    from aristotle.codegen.drafts import gathering_draft  # only a gain needs the steps, and they take a while to load

    try:
        if not survey.analysis.entry.function.span.path:
            gathering_draft(survey.analysis, [survey.windows[name] for name in names])
    except RefusalError as error:
        return str(error)
    return None


def with_gathering(staging: Prediction, analysis: Analysis, platform_model: PlatformModel) -> Prediction:
    """`staging` is the answer for the kernel's other arrays, which takes atomics for plain stores."""
    survey = survey_of(analysis)
    options = gathering_options(survey, platform_model)
    alone = {option.names[0]: option for option in options if len(option.names) == 1}
    limit = platform_model.platform.device.local_bytes
    gathered = {name: _array(survey, window, alone.get(name), limit) for name, window in survey.windows.items()}
    gathered = {name: replace(array, basis=platform_model.basis) for name, array in gathered.items()}
    others = (array for array in staging.maps if array.name not in gathered)
    guessed = (window for window in survey.windows.values() if window.are_bins_assumed and not window.target.obstacle)
    assumed = (*staging.assumed, *map(assumed_bins, guessed))
    staging = replace(staging, maps=(*others, *gathered.values()), assumed=assumed)
    contended = [name for name in survey.windows if survey.is_contended(name)]
    best = next((option for option in options if not option.refused), None)
    is_staging = not contended or _is_staging_better(staging, best, survey, platform_model)
    advised = (staging.speedup if is_staging else best and best.speedup) or 0
    refused = [option.refused for option in options if option.refused and option.refused.speedup > advised]
    plans = sorted((*refused, *(plan for plan in staging.refused if plan.speedup > advised)), key=lambda p: -p.speedup)
    staging = replace(staging, refused=tuple(plan for plan in plans if verdict(plan.speedup) == "gain"))
    if is_staging:
        return staging
    staging = replace(staging, maps=tuple(map(_with_caveat, staging.maps)))
    kept = {field: getattr(staging, field) for field in ("platform", "grid", "group", "assumed", "maps", "kernel")}
    kept |= {"refused": staging.refused, "basis": platform_model.basis}
    if refused and not (best and best.may_gain):
        return Prediction(verdict="unknown", reason=cannot_tell(why_refused(refused[0], {})), method="gather", **kept)
    if best is None or best.speedup is None:
        why = best.doubt if best else survey.obstacle(survey.windows[contended[0]], limit)
        subject = "" if best else f"the atomics on `{contended[0]}` are contended and cannot be gathered: "
        return Prediction(verdict="unknown", reason=cannot_tell(f"{subject}{why}"), method="gather", **kept)
    uniform = best.forecasts["uniform"]
    before, after = (_LIMITS[resource].format(words=analysis.words) for resource in uniform.limits)
    bound = f"Without gathering, the kernel is limited mainly by {before}."
    bound += f" With gathering, it is limited by {'the same, but less so' if before == after else after}."
    prediction = Prediction(
        verdict=verdict(best.speedup),
        speedup=best.speedup,
        interval=best.interval,
        stage=best.names,
        local_bytes=best.local_bytes,
        naive_us=rounded(uniform.direct_us),
        staged_us=rounded(uniform.direct_us / uniform.speedup),
        reason=" ".join(filter(None, (bound, range_sentence(best.by_data), reordering_sentence(survey, best.names)))),
        method="gather",
        by_data=best.by_data,
        **kept,
    )
    return with_launch_cost(prediction, platform_model)


def _with_caveat(array: ArrayPrediction) -> ArrayPrediction:
    if (array.method, array.verdict) != ("stage", "gain"):
        return array
    return replace(array, reason=f"{array.reason} This figure ignores the time spent in atomics.")


def _is_staging_better(
    staging: Prediction, best: GatheringPrediction | None, survey: AtomicsAnalysis, platform_model: PlatformModel
) -> bool:
    """Whether staging other arrays is the better advice, even if all that its model misses is time in atomics."""
    if staging.verdict != "gain" or not (staging.naive_us and staging.staged_us):
        return False
    if best is None or best.speedup is None:
        # Every compute unit serves loads, and one place serves the atomics on a line.
        queued = max(survey.contention(name, HOT).direct.line_packets for name in survey.windows)
        wavefronts = survey.rest.wavefronts * survey.rest.group_items / WARP
        return wavefronts >= queued * platform_model.platform.device.compute_units
    direct_us = max(best.forecasts["uniform"].direct_us, staging.naive_us)
    return direct_us / (direct_us - staging.naive_us + staging.staged_us) > max(best.speedup, THRESHOLD)


def range_sentence(by_data: tuple[DataPrediction, ...]) -> str:
    listed = ", ".join(f"{case.speedup:.2f}x {_DATA[case.data]}" for case in by_data)
    return f"The speed-up depends on the data: {listed}." if by_data else ""


def reordering_sentence(survey: AtomicsAnalysis, names: tuple[str, ...]) -> str:
    if not any(survey.windows[name].has_floats for name in names):
        return ""
    return "Floats are modelled as 64-bit integers. Their sums round otherwise, so `rewrite` needs `--reorder-sums`."


def contention_sentence(survey: AtomicsAnalysis, window: Window) -> str:
    """What counting alone says, which holds for any device."""
    uniform, hot = (survey.contention(window.name, data) for data in (UNIFORM, HOT))
    many, few = (f"{max(1, round(counted.flush.updates)):,}" for counted in (uniform, hot))
    left = many if many == few else f"{many} on uniform data and {few} if all hit one bin"
    most = "up to " if any(site.is_conditional for site in window.sites) else ""
    made = f"{most}{round(uniform.direct.updates):,} global atomic updates to `{window.name}`"
    return f"Each {survey.analysis.words.group} makes {made}. With gathering, it would make {left}."


def _array(survey: AtomicsAnalysis, window: Window, option: GatheringPrediction | None, limit: int) -> ArrayPrediction:
    why = option.doubt if option else survey.obstacle(window, limit)
    why = why_refused(option.refused, {}) if option and option.refused else why
    line = window.target.region.span.line
    unknown = replace(unknown_array(window.name, why, line), method="gather", bins=window.cells)
    if option is None:
        return unknown
    counted = contention_sentence(survey, window)
    if option.speedup is None or option.refused:
        return replace(unknown, reason=f"{unknown.reason} {counted}")
    return replace(
        unknown,
        verdict=verdict(option.speedup),
        speedup=option.speedup,
        interval=option.interval,
        reason=f"{counted} {range_sentence(option.by_data)}".strip(),
        by_data=option.by_data,
    )


def assumed_bins(window: Window) -> str:
    return f"{USUAL_BINS} bins in `{window.name}`, as nothing bounds its index (give --bins)"
