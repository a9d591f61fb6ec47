"""From a description to an answer: plan each subset of arrays, then look it up or model it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from math import exp, hypot, log
from typing import NamedTuple

from aristotle.advisor.prediction.answer import ArrayPrediction, Basis, Prediction, cannot_tell, unknown_answer
from aristotle.advisor.prediction.counted import counts
from aristotle.advisor.prediction.launching import with_launch_cost
from aristotle.advisor.prediction.outside import ONLY_THE_CATALOGUE, outside_answer
from aristotle.advisor.prediction.platforms import ExternalPlatform, PlatformModel
from aristotle.advisor.prediction.reasons import bottleneck, pattern
from aristotle.advisor.prediction.unmeasured import CountedPlatform
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.features import count_pairs
from aristotle.costmodel.model.rough import lone_loop, roughness
from aristotle.costmodel.model.scores import STANDARD_ERRORS, Verdict, interval_around, rounded, verdict
from aristotle.costmodel.model.trust import MOST_EXTRAPOLATION
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.errors import InputError
from aristotle.ir.description import DescribedKernel
from aristotle.ir.identity import kernel_key, matching_arrays
from aristotle.ir.kernel import Kernel
from aristotle.ir.vocabulary import OPENCL_WORDS, Vocabulary
from aristotle.store.reading import MeasuredPair, stored_kernel
from aristotle.store.records import CUDA_RUNTIME, Platform
from aristotle.transform.plan.interior import as_rewritten
from aristotle.transform.plan.plan import Plan, Planner
from aristotle.transform.plan.view import PlanError

# With more arrays than this, the subsets tried are each alone, all, and all but one.
_MOST_FOR_ALL_SUBSETS = 4
# Nine speed-ups in ten agree so well between OpenCL and CUDA, by `benchmarks.accuracy.both_apis`.
_OTHER_API_MARGIN = log(1.04)


class VariantPrediction(NamedTuple):
    plan: Plan
    speedup: float
    margin: float
    naive_us: float
    basis: Basis
    doubt: str | None
    reason: str

    @property
    def verdict(self) -> Verdict:
        """Of the speed-up as it is reported, so that the two never disagree."""
        return verdict(rounded(self.speedup))

    @property
    def interval(self) -> tuple[float, float]:
        return interval_around(self.speedup, self.margin)


class VariantPredictions(NamedTuple):
    streams: Streams
    arrays: list[str]
    options: dict[tuple[str, ...], VariantPrediction]
    refusals: dict[tuple[str, ...], str]
    words: Vocabulary = OPENCL_WORDS

    @property
    def best(self) -> VariantPrediction | None:
        """The fastest of the options that can be trusted, if there is one."""
        return max(self.options.values(), key=lambda option: (option.doubt is None, option.speedup), default=None)

    @property
    def refusal(self) -> str:
        return next(iter(self.refusals.values()), "there is nothing to stage: no reads, and no uncoalesced stores")


def planner_for(kernel: Kernel, platform: Platform, words: Vocabulary = OPENCL_WORDS) -> Planner:
    most = platform.device.group_items
    if kernel.group_items > most:
        groups = words.groups_of(str(kernel.group_items))
        raise InputError("group", f"{groups} are too large for {platform.name}, which runs {most} at most")
    return Planner(kernel, platform.recipe, platform.device.local_bytes)


def predict_variants(
    kernel: Kernel,
    platform_model: PlatformModel,
    only: Collection[str] | None = None,
    words: Vocabulary = OPENCL_WORDS,
    labels: Mapping[str, str] | None = None,
    is_singly: bool = False,
) -> VariantPredictions:
    """`only` limits it to these arrays, which are predicted even if none is a candidate.

    A kernel from source has `labels`, which refusals use, and is staged as `rewrite` would do it.
    """
    if isinstance(platform_model, ExternalPlatform):
        return VariantPredictions(Streams(kernel), [], {}, {tuple(a.name for a in kernel.arrays): ONLY_THE_CATALOGUE})
    planner = planner_for(kernel, platform_model.platform, words)
    arrays = planner.candidates()
    if only is not None:
        arrays = [array for array in arrays if array in only] or [a.name for a in kernel.arrays if a.name in only]
    plans: list[Plan] = []
    refusals: dict[tuple[str, ...], str] = {}

    def attempt(stage: tuple[str, ...]) -> None:
        try:
            plan = planner.plan(stage)
            plans.append(plan if labels is None else as_rewritten(kernel, plan))
        except PlanError as error:
            refusals[stage] = error.worded(words, labels or {})

    for array in arrays:
        attempt((array,))
    stageable = [] if is_singly else [plan.stage[0] for plan in plans]
    for size in range(2 if len(stageable) <= _MOST_FOR_ALL_SUBSETS else len(stageable) - 1, len(stageable) + 1):
        for stage in combinations(stageable, size):
            attempt(stage)
    streams = Streams(kernel, widths_of(platform_model.platform.device))
    return VariantPredictions(streams, arrays, _options(streams, plans, platform_model, words), refusals, words)


def _options(
    streams: Streams, plans: list[Plan], platform_model: PlatformModel, words: Vocabulary
) -> dict[tuple[str, ...], VariantPrediction]:
    if not plans:
        return {}
    counted = count_pairs(streams, plans, platform_model.platform)
    forecast = platform_model.forecast(counted)
    measured = _measured(streams.kernel, plans, platform_model)
    # One naive kernel has one time, whichever plan it is set against.
    modelled_us = exp(sum(forecast.log_naive_ns.tolist()) / len(plans)) / 1000
    naive_us = next((pair.naive_us for pair in measured.values()), modelled_us)
    busiest = forecast.by_rules.resources.argmax(axis=-1).tolist()
    options, rough, doubts = {}, roughness(streams), forecast.doubts
    is_same_api = (words.language == "CUDA") == (platform_model.platform.device.runtime == CUDA_RUNTIME)
    api_margin = 0 if is_same_api else _OTHER_API_MARGIN
    lone = lone_loop(streams, platform_model.platform.rates, naive_us, words)
    for number, plan in enumerate(plans):
        if pair := measured.get(plan.stage):
            margin = hypot(platform_model.model.repeat_margin, STANDARD_ERRORS * pair.uncertainty, api_margin)
            option = VariantPrediction(plan, pair.speedup, margin, pair.naive_us, "measured", None, "")
        else:
            speedup, margin = exp(forecast.log_speedups[number]), float(forecast.margins[number])
            doubted = doubts[number]
            if forecast.extrapolation[number] > MOST_EXTRAPOLATION:
                doubted = platform_model.unmeasured(counted.facts[number], words)
            margin = hypot(margin, rough.margin)
            option = VariantPrediction(plan, speedup, margin, naive_us, platform_model.basis, lone or doubted, "")
        before, after = (platform_model.resources[resource] for resource in busiest[number])
        reason = bottleneck(option.verdict, before, after, platform_model.platform.device.kind == "cpu", words)
        reason = reason if pair else f"{reason} {rough.why}".strip()
        options[plan.stage] = option._replace(reason=cannot_tell(option.doubt) if option.doubt else reason)
    return options


def _measured(
    kernel: Kernel, plans: Sequence[Plan], platform_model: PlatformModel
) -> dict[tuple[str, ...], MeasuredPair]:
    pairs = platform_model.measured(kernel_key(kernel))
    if not pairs:
        return {}
    names = matching_arrays(kernel, stored_kernel(pairs[0].description))
    found = {frozenset(pair.stage): pair for pair in pairs}
    matches = ((plan, found.get(frozenset(names[array] for array in plan.stage))) for plan in plans)
    return {
        plan.stage: pair for plan, pair in matches if pair and pair.is_of(plan) and pair.is_interior == plan.is_interior
    }


def answer(described: DescribedKernel, platform_model: PlatformModel) -> Prediction:
    if isinstance(platform_model, ExternalPlatform):
        return outside_answer(described, platform_model)
    return answer_from(predict_variants(described.kernel, platform_model), described, platform_model)


def answer_from(variants: VariantPredictions, described: DescribedKernel, platform_model: PlatformModel) -> Prediction:
    best = variants.best
    maps = tuple(_array(array, described.map_ids.get(array), variants, platform_model) for array in variants.arrays)
    unknown = unknown_answer(described, platform_model.name, best.doubt if best and best.doubt else variants.refusal)
    if best is None or best.doubt:
        return replace(unknown, maps=maps, basis=platform_model.basis)
    prediction = replace(
        unknown,
        verdict=best.verdict,
        speedup=rounded(best.speedup),
        interval=best.interval,
        basis=best.basis,
        stage=best.plan.stage,
        local_bytes=best.plan.local_bytes,
        naive_us=rounded(best.naive_us),
        staged_us=rounded(best.naive_us / best.speedup),
        given_us=rounded(best.naive_us),
        reason=best.reason,
        maps=maps,
    )
    return with_launch_cost(prediction, platform_model)


def _array(
    name: str, map_id: str | None, variants: VariantPredictions, platform_model: PlatformModel
) -> ArrayPrediction:
    option = variants.options.get((name,))
    if option and isinstance(platform_model, CountedPlatform):
        reason = counts(variants.streams, option.plan, platform_model.sheet, variants.words)
        return ArrayPrediction(name=name, map=map_id, verdict="unknown", basis=option.basis, reason=reason)
    if option is None or option.doubt:
        reason = option.reason if option else cannot_tell(variants.refusals[name,])
        return ArrayPrediction(name=name, map=map_id, verdict="unknown", reason=reason)
    return ArrayPrediction(
        name=name,
        map=map_id,
        verdict=option.verdict,
        speedup=rounded(option.speedup),
        interval=option.interval,
        basis=option.basis,
        reason=pattern(variants.streams, option.plan, platform_model.platform.device.kind == "cpu", variants.words),
    )
