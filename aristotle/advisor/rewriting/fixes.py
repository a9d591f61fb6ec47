"""What `rewrite` does to a kernel: mend its own tiles' pitches if it has some, or else stage its arrays."""

from collections.abc import Collection
from typing import NamedTuple

from aristotle.advisor.prediction.atomics import range_sentence
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.rewrite import Rewritten, rewrite
from aristotle.codegen.rewriting.pitch import Repitched, conflicted, repitch
from aristotle.codegen.rewriting.text import Edit
from aristotle.costmodel.model.scores import verdict
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis
from aristotle.transform.plan.view import UnstageableError


class Fix(NamedTuple):
    title: str
    edits: list[Edit]
    notes: tuple[str, ...] = ()
    stage: tuple[str, ...] = ()
    speedup: float | None = None


class NoGainError(AristotleError):
    """The kernel can be rewritten, but that is not predicted to make it faster."""


def best_fix(
    analysis: Analysis, platform_model: PlatformModel, stage: Collection[str] | None = None, only_gain: bool = False
) -> Fix:
    """Raises AristotleError with the reason for a refusal."""
    if stage or not analysis.is_readable or not conflicted(analysis):
        return staging_fix(analysis, platform_model, stage, only_gain)
    if only_gain and platform_model.platform.device.kind != "gpu":
        raise NoGainError(
            f"{analysis.name} is left as it is: its bank conflicts cost nothing on {platform_model.name}."
        )
    fixes, refusals = [], []
    for region, found in conflicted(analysis).items():
        try:
            fixes.append(pitch_fix(repitch(analysis, region, found)))
        except UnstageableError as error:
            refusals.append(str(error))
    if not fixes:
        raise AristotleError(f"{analysis.name} is not rewritten: {refusals[0]}")
    notes = (*(note for fix in fixes for note in fix.notes), *(f"{refusal}." for refusal in refusals))
    edits = dict.fromkeys(edit for fix in fixes for edit in fix.edits)
    return Fix("; ".join(fix.title for fix in fixes), list(edits), notes)


def pitch_fix(own: Repitched) -> Fix:
    found = own.conflicts
    left = "no bank conflict" if found.best_degree == 1 else f"conflicts of degree {found.best_degree} at worst"
    return Fix(
        f"Give {own.region.name} a pitch of {found.best_pitch}",
        own.edits,
        (f"{own.region.name} had conflicts of degree {found.degree}, and now has {left}.",),
    )


def staging_fix(
    analysis: Analysis, platform_model: PlatformModel, stage: Collection[str] | None = None, only_gain: bool = False
) -> Fix:
    own = rewrite(analysis, platform_model, stage)
    if only_gain and not own.is_gain:
        raise NoGainError(_why_left(analysis.name, own, platform_model.name))
    title = (
        f"{'Gather' if own.gathered else 'Stage'} {', '.join(own.stage)} in {own.local_bytes:,} bytes of local memory"
    )
    notes = [f"There is no prediction for this plan on {platform_model.name}."]
    if own.speedup and own.interval:
        title += f" ({own.speedup:.2f}x on {platform_model.name})"
        notes = {
            "gain": [],
            "similar": [f"This is predicted to make little difference on {platform_model.name}."],
            "loss": [f"This is predicted to lose on {platform_model.name}: keep the original."],
        }[verdict(own.speedup)]
    if own.gathered and own.gathered.doubt:
        notes = [f"There is no prediction: {own.gathered.doubt}."]
    elif own.gathered and own.gathered.by_data:
        is_ever_gain = any(case.verdict == "gain" for case in own.gathered.by_data)
        notes = [*notes * (not is_ever_gain), range_sentence(own.gathered.by_data)]
    notes += [f"A plan that is predicted to do better was passed over: {own.passed_over}."] * bool(own.passed_over)
    notes.append(f"Assumed: {'; '.join((*analysis.facts.assumed, *own.assumed))}.")
    return Fix(title, own.edits, tuple(notes), own.stage, own.speedup)


def _why_left(kernel: str, own: Rewritten, platform: str) -> str:
    doing = f"{'gathering' if own.gathered else 'staging'} {', '.join(own.stage)}"
    doubt = own.gathered.doubt if own.gathered else own.doubt
    if doubt or own.speedup is None:
        why = f"there is no prediction for {doing} on {platform}" + f" ({doubt})" * bool(doubt)
    else:
        effect = "lose" if verdict(own.speedup) == "loss" else "make little difference"
        why = f"{doing} is predicted to {effect} on {platform} ({own.speedup:.2f}x)"
    sentences = (
        f"{kernel} is left as it is: {why}.",
        range_sentence(own.gathered.by_data) if own.gathered else "",
        f"A plan that is predicted to do better was passed over: {own.passed_over}." * bool(own.passed_over),
        f"To write it anyway, give --kernel {kernel} --stage {','.join(own.stage)}.",
    )
    return " ".join(filter(None, sentences))
