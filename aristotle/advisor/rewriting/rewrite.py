"""From a kernel in a file to that file with the best plan that can be proved safe."""

from collections.abc import Collection
from typing import NamedTuple

from aristotle.advisor.prediction.answer import Prediction
from aristotle.advisor.prediction.atomics import GatheringPrediction, gathering_options, predict_gathering
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.codegen.rewriting.checking import checked
from aristotle.codegen.rewriting.gathering import gather
from aristotle.codegen.rewriting.pinning import given_macros, macro_check
from aristotle.codegen.rewriting.staging import stage as staged_edits
from aristotle.codegen.rewriting.text import Edit
from aristotle.costmodel.gathering.analysis import survey_of
from aristotle.costmodel.model.scores import rounded, verdict
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.ir.vocabulary import as_code
from aristotle.transform.gathering.targets import has_atomics
from aristotle.transform.plan.plan import NAIVE, Plan
from aristotle.transform.plan.view import UnstageableError


class Rewritten(NamedTuple):
    text: str  # the whole file
    edits: list[Edit]
    plan: Plan
    speedup: float | None  # as predicted
    interval: tuple[float, float] | None
    assumed: tuple[str, ...]
    passed_over: str | None  # why a plan that is predicted to do better was not written
    doubt: str | None = None  # why `predict` gives the kernel no verdict, whatever this plan's own figure
    gathered: GatheringPrediction | None = None  # for a rewrite of atomics, whose plan stages nothing

    @property
    def stage(self) -> tuple[str, ...]:
        return self.gathered.names if self.gathered else self.plan.stage

    @property
    def is_gain(self) -> bool:
        """By the figure as `predict` reports it."""
        return self.speedup is not None and not self.doubt and verdict(rounded(self.speedup)) == "gain"

    @property
    def local_bytes(self) -> int:
        return (self.gathered or self.plan).local_bytes


def rewrite(analysis: Analysis, platform_model: PlatformModel, stage: Collection[str] | None = None) -> Rewritten:
    """Raises AristotleError with the reason for a refusal."""
    try:
        reading = analysis.reading
    except UnreadableError as error:
        raise AristotleError(f"{analysis.name} cannot be read: {analysis.locate(error)}") from None
    prediction, variants = analyse(analysis, platform_model)
    options = {frozenset(names): option for names, option in variants.options.items()} if variants else {}
    ranked = sorted(options.values(), key=lambda option: (option.doubt is None, option.speedup), reverse=True)
    regions = {region.name: region for region in analysis.trace.regions if region.storage != "local"} | reading.regions
    for name in (name for name in stage or () if name not in regions):
        raise InputError("--stage", f"there is no array {quoted(name)}; {suggestion(name, regions)}")
    if subsets := _to_gather(analysis, platform_model, prediction, stage):
        return _gathered(analysis, platform_model, subsets)
    if analysis.is_unfolded:
        raise AristotleError(
            f"{analysis.name} cannot be rewritten: it splits a flat id with / and %; launch it in two dimensions"
        )
    refusal, reason = None, prediction.reason.removeprefix("Cannot tell: ").rstrip(".")
    for names in [tuple(dict.fromkeys(stage))] if stage else [option.plan.stage for option in ranked]:
        chosen, platform = dict.fromkeys(regions[name] for name in names), platform_model.platform
        try:
            staged = staged_edits(analysis, platform.recipe, platform.device.local_bytes, chosen)
            edits = [*given_macros(analysis), *staged.edits, *macro_check(analysis)]
            text = checked(analysis, edits).source.input.text
        except UnstageableError as error:
            refusal = refusal or f"{as_code(region.name for region in chosen)} cannot be staged safely: {error}"
            continue
        option = options.get(frozenset(names))
        speedup, interval = (option.speedup, option.interval) if option and not option.doubt else (None, None)
        doubt = reason if prediction.verdict == "unknown" else None
        return Rewritten(text, edits, staged.plan, speedup, interval, staged.assumed, refusal, doubt)
    raise AristotleError(f"{analysis.name} is not rewritten: {refusal or reason}")


def _to_gather(
    analysis: Analysis, platform_model: PlatformModel, prediction: Prediction, stage: Collection[str] | None
) -> list[tuple[str, ...]]:
    """The sets of arrays to try, the best first. Empty if it is staging that is wanted."""
    if not has_atomics(analysis.trace):
        return []
    survey = survey_of(analysis)
    if stage and survey.windows.keys() & set(stage) and not survey.windows.keys() >= set(stage):
        raise InputError("--stage", "some of these arrays are gathered and others staged; rewrite one kind at a time")
    if stage:
        return [tuple(dict.fromkeys(stage))] if survey.windows.keys() >= set(stage) else []
    if prediction.method != "gather":
        return []
    options = [option.names for option in gathering_options(survey, platform_model)]
    if options or any(array.verdict == "gain" for array in prediction.maps):
        return options
    # These will be refused, with the reason.
    return [(name,) for name in survey.windows if survey.is_contended(name)]


def _gathered(analysis: Analysis, platform_model: PlatformModel, subsets: list[tuple[str, ...]]) -> Rewritten:
    survey, limit, refusal = survey_of(analysis), platform_model.platform.device.local_bytes, None
    for names in subsets:
        windows = [survey.windows[name] for name in names]
        try:
            for obstacle in filter(None, (survey.obstacle(window, limit) for window in windows)):
                raise UnstageableError(obstacle)
            if survey.local_bytes(names) > survey.room_bytes(limit):
                raise UnstageableError(f"their bins do not fit in {analysis.words.local_memory} together")
            edits = [*given_macros(analysis), *gather(analysis, windows), *macro_check(analysis)]
            text = checked(analysis, edits).source.input.text
        except UnstageableError as error:
            refusal = refusal or f"{as_code(names)} cannot be gathered safely: {error}"
            continue
        gathered = predict_gathering(survey, names, platform_model)
        assumed = ("distinct pointer arguments do not overlap", "nothing reads the sums while the kernel runs")
        return Rewritten(text, edits, NAIVE, gathered.speedup, gathered.interval, assumed, refusal, gathered=gathered)
    raise AristotleError(f"{analysis.name} is not rewritten: {refusal}")
