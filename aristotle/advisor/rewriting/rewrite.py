"""From a kernel in a file to that file with the best plan that can be proved safe."""

from collections.abc import Collection
from typing import NamedTuple

from aristotle.advisor.prediction.answer import Prediction, cause_in
from aristotle.advisor.prediction.atomics import GatheringPrediction, gathering_options, predict_gathering
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.predictor import planner_for
from aristotle.advisor.prediction.untiled import as_given
from aristotle.advisor.prediction.writability import why_refused
from aristotle.advisor.rewriting.proving import Search, result_of
from aristotle.codegen.drafts import gathering_draft, staging_draft
from aristotle.codegen.text import Edit, text_of
from aristotle.costmodel.gathering.analysis import survey_of
from aristotle.costmodel.model.scores import rounded, verdict
from aristotle.errors import AristotleError, InputError, quoted, suggestion
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.frontend.source.tile_fills import Fills
from aristotle.ir.bounds import UnboundedError
from aristotle.ir.vocabulary import as_code
from aristotle.transform.gathering.targets import has_atomics
from aristotle.transform.plan.interior import as_rewritten
from aristotle.transform.plan.plan import NAIVE, Plan
from aristotle.transform.plan.view import PlanError
from aristotle.transform.refusals import RefusalError, refuse


class Rewritten(NamedTuple):
    original: str  # the whole file
    edits: list[Edit]
    plan: Plan
    local_bytes: int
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
    def text(self) -> str:
        return text_of(self.original).edited(self.edits)


def rewrite(analysis: Analysis, platform_model: PlatformModel, stage: Collection[str] | None = None) -> Rewritten:
    """Raises AristotleError with the reason for a refusal."""
    return result_of(rewriting(analysis, platform_model, stage))


def rewriting(analysis: Analysis, platform_model: PlatformModel, stage: Collection[str] | None) -> Search[Rewritten]:
    analysis = as_given(analysis)
    try:
        reading = analysis.reading
    except UnreadableError as error:
        raise AristotleError(f"{analysis.name} cannot be read: {analysis.locate(error)}") from None
    prediction, variants = analyse(analysis, platform_model)
    arrays = {region.name for region in analysis.trace.regions if region.storage != "local"}.union(reading.regions)
    for name in (name for name in stage or () if name not in arrays):
        raise InputError("--stage", f"there is no array {quoted(name)}; {suggestion(name, sorted(arrays))}")
    if subsets := _to_gather(analysis, platform_model, prediction, stage):
        return (yield from _gathering(analysis, platform_model, subsets))
    options = {frozenset(names): option for names, option in variants.options.items()} if variants else {}
    ranked = sorted(options.values(), key=lambda option: (option.doubt is None, option.speedup), reverse=True)
    refusal = why_refused(prediction.refused[0], reading.labels) if prediction.refused and not stage else None
    reason = cause_in(prediction.reason).rstrip(".")
    copied = {array for tile in analysis.tiles for array in Fills(analysis.trace).arrays(tile)}
    for names in [tuple(dict.fromkeys(stage))] if stage else [option.plan.stage for option in ranked]:
        option = options.get(frozenset(names))
        if refusal and not stage and option and option.verdict != "gain":
            break  # that is no stand-in for the better plan
        if not stage and all(reading.regions[name] in copied for name in names):
            refusal = refusal or f"it stages {as_code(reading.labels.get(name, name) for name in names)} already"
            break
        try:
            plan = option.plan if option else _plan_for(analysis, platform_model, names)
            draft = staging_draft(analysis, plan, platform_model.platform.device.local_bytes)
            edits = yield draft
        except RefusalError as error:
            listed = as_code(reading.labels.get(name, name) for name in names)
            refusal = refusal or f"{listed} cannot be staged safely: {error}"
            continue
        speedup, interval = (option.speedup, option.interval) if option and not option.doubt else (None, None)
        doubt = reason if prediction.verdict == "unknown" else None
        text = analysis.source.input.text
        return Rewritten(text, edits, plan, draft.local_bytes, speedup, interval, draft.assumed, refusal, doubt)
    raise AristotleError(f"{analysis.name} is not rewritten: {refusal or reason}")


def _plan_for(analysis: Analysis, platform_model: PlatformModel, names: tuple[str, ...]) -> Plan:
    """For arrays that the prediction did not weigh together."""
    reading = analysis.reading
    for name in (name for name in names if name not in reading.regions):
        lost = next((lost for lost in reading.unfollowed if lost.region and lost.region.name == name), None)
        if lost:
            refuse(lost.event.node, lost.reason)
        raise RefusalError(f"`{name}` is never accessed at these sizes; give the real ones with --arg")
    assert reading.kernel
    try:
        planner = planner_for(reading.kernel, platform_model.platform, analysis.words)
        return as_rewritten(reading.kernel, planner.plan(names))
    except PlanError as error:
        raise RefusalError(error.worded(analysis.words, reading.labels)) from None
    except UnboundedError:
        raise RefusalError("an index can overflow or divide by zero at these sizes; check --arg") from None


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


def _gathering(analysis: Analysis, platform_model: PlatformModel, subsets: list[tuple[str, ...]]) -> Search[Rewritten]:
    survey, limit, refusal = survey_of(analysis), platform_model.platform.device.local_bytes, None
    for names in subsets:
        windows = [survey.windows[name] for name in names]
        try:
            for obstacle in filter(None, (survey.obstacle(window, limit) for window in windows)):
                raise RefusalError(obstacle)
            if survey.local_bytes(names) > survey.room_bytes(limit):
                raise RefusalError(f"their bins do not fit in {analysis.words.local_memory} together")
            if any(window.has_floats for window in windows) and not analysis.source.settings.reorders_sums:
                raise RefusalError("sums of floats would be rounded in another order; allow that with --reorder-sums")
            edits = yield gathering_draft(analysis, windows)
        except RefusalError as error:
            refusal = refusal or f"{as_code(names)} cannot be gathered safely: {error}"
            continue
        gathered = predict_gathering(survey, names, platform_model)
        text, figures = analysis.source.input.text, (gathered.local_bytes, gathered.speedup, gathered.interval)
        return Rewritten(text, edits, NAIVE, *figures, (), refusal, gathered=gathered)
    raise AristotleError(f"{analysis.name} is not rewritten: {refusal}")
