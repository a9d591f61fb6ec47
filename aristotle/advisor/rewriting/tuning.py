"""What `tune` does to a kernel: the fastest variant that is sure to gain, and that can be proved."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aristotle.advisor.prediction.advice import capitalised, doing, figures
from aristotle.advisor.prediction.answer import Prediction, Variant, members_of
from aristotle.advisor.prediction.atomics import range_sentence
from aristotle.advisor.prediction.best import Choice, choices, given_time, given_variant, staged_variant, tuned_variant
from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import ExternalPlatform, PlatformModel
from aristotle.advisor.prediction.retiling import Retiling
from aristotle.advisor.prediction.search import Ranking, search
from aristotle.advisor.prediction.untiled import with_exact_baseline
from aristotle.advisor.rewriting.compiler_check import CompilerRefusalError, proved_and_compiled
from aristotle.advisor.rewriting.fixes import Fix, fixing
from aristotle.advisor.rewriting.proving import Search
from aristotle.advisor.rewriting.relaunching import relaunched
from aristotle.advisor.rewriting.unstaging import fallback_note
from aristotle.codegen.drafts import Draft, tuning_draft
from aristotle.codegen.text import Edit, text_of
from aristotle.errors import AristotleError, InputError
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.expressions import UnreadableError
from aristotle.ir.description import shape_text
from aristotle.ir.steps import LaunchShape
from aristotle.ir.tuning import Tuning
from aristotle.transform.legality.shrinking import FreeLaunch
from aristotle.transform.refusals import RefusalError


class UnreadableKernelError(AristotleError):
    """Nothing can be said of this kernel."""


class Tuned(NamedTuple):
    """With no edits, the kernel stays as it is."""

    kernel: str
    platform: str
    variant: Variant
    title: str
    edits: list[Edit]
    notes: tuple[str, ...]
    launch: LaunchShape | None = None  # if it is not the caller's

    def text(self, original: str) -> str:
        return text_of(original).edited(self.edits)

    def to_dict(self, original: str) -> dict[str, Any]:
        said = {"kernel": self.kernel, "platform": self.platform, "title": self.title, "notes": list(self.notes)}
        return {"source": self.text(original), **members_of(self.variant), **said}


class Tuner:
    def __init__(self, analysis: Analysis, platform_model: PlatformModel, is_free: bool) -> None:
        self.analysis, self.platform_model, self.is_free = analysis, platform_model, is_free
        self.prediction: Prediction = analyse(analysis, platform_model).prediction
        self.ranking: Ranking | None = None
        try:
            analysis.reading  # noqa: B018
        except UnreadableError as error:
            raise UnreadableKernelError(f"{analysis.name} cannot be read: {analysis.locate(error)}") from None
        try:
            self.ranking = search(analysis, platform_model, given_time(self.prediction))
            self.obstacle = self.ranking.doubt
        except RefusalError as error:
            self.obstacle = str(error)

    def tuned(self) -> Search[Tuned]:
        """By the model."""
        if self.analysis.tiles and not isinstance(self.platform_model, ExternalPlatform):
            return self._retiled()
        ranked = choices(self.ranking, self.prediction, self.is_free) if self.ranking else []
        return self.first_proved(ranked if None in ranked else [*ranked, None])

    def _retiled(self) -> Search[Tuned]:
        """For a kernel with tiles of its own. If it should keep them, `rewrite` may still pad them or add more."""
        try:
            untiled = with_exact_baseline(self.analysis)
            retiling = Retiling(
                untiled, self.platform_model, given_time(analyse(untiled, self.platform_model).prediction)
            )
        except (RefusalError, UnreadableError) as error:
            self.obstacle = str(error)
            return (yield from self.first_proved([None]))
        self.obstacle, refusal, platform = retiling.obstacle, None, self.platform_model.name
        for tuning, variant in retiling.choices(self.is_free, is_writable=False):  # so that a refusal is told
            try:
                draft = retiling.draft(tuning)
                edits = yield from self._accepted(draft, is_checked=True)
            except RefusalError as error:
                refusal = refusal or f"A variant that may be faster ({variant.speedup:.2f}x) was passed over: {error}."
                continue
            is_held = self.is_free and retiling.untiled.flag
            launches, launching = self._launch(draft.launch)
            notes = (
                launching,
                refusal,
                fallback_note(retiling.untiled),
                "That code needs the caller's launch, which therefore stays." if is_held else None,
                self._assumed(draft.assumed),
            )
            title, shape = title_of(variant, retiling.untiled.analysis, platform), draft.launch and draft.launch.shape
            return Tuned(self.analysis.name, platform, variant, title, [*edits, *launches], self._notes(notes), shape)
        kept = yield from self.first_proved([None])
        variant = kept.variant if kept.edits else retiling.unchanged()
        return kept._replace(variant=variant, notes=(*kept.notes, *filter(None, [refusal])))

    def first_proved(self, ranked: Sequence[Choice], is_timed: bool = False) -> Search[Tuned]:
        """With `is_timed`, a device will judge what `rewrite` writes, so neither the model nor a compiler does."""
        refusal = None
        for choice in ranked:
            if choice is None:
                try:
                    fix, draft = yield from self._fixed(is_timed)
                except InputError:
                    raise
                except CompilerRefusalError as error:
                    refusal = refusal or f"What `rewrite` would write was passed over: {error}."
                    continue
                except AristotleError:  # `rewrite` has nothing for this kernel
                    continue
                return self._rewritten(fix, refusal, self._unpredicted(fix, draft) if is_timed else fix.notes)
            try:
                draft = self.draft(choice.tuning)
                edits = yield from self._accepted(draft, is_checked=choice.basis != "measured")
            except RefusalError as error:
                refusal = refusal or f"A variant that may be faster ({choice.speedup:.2f}x) was passed over: {error}."
                continue
            assert self.ranking
            shape = draft.launch.shape if draft.launch else None
            variant = tuned_variant(choice, shape, self.ranking.kernel, self.prediction)
            launches, launching = self._launch(draft.launch)
            notes, edits = (launching, refusal, self._assumed(draft.assumed)), [*edits, *launches]
            title, platform = title_of(variant, self.analysis, self.platform_model.name), self.platform_model.name
            return Tuned(self.analysis.name, platform, variant, title, edits, tuple(filter(None, notes)), shape)
        return self.unchanged(refusal)

    def draft(self, tuning: Tuning) -> Draft:
        return tuning_draft(self.analysis, tuning, self.platform_model.platform.device.local_bytes)

    def unchanged(self, note: str | None = None, why: str | None = None) -> Tuned:
        platform = self.platform_model.name
        why = why or f"no variant is sure to be faster on {platform}"
        given = given_variant(self.prediction, given_time(self.prediction))
        return Tuned(self.analysis.name, platform, given, f"Left as it is: {why}", [], self._notes([note]))

    def _accepted(self, draft: Draft, is_checked: bool) -> Search[list[Edit]]:
        if not is_checked:
            return (yield draft)
        return (yield from proved_and_compiled(draft, self.platform_model.platform))

    def _fixed(self, is_timed: bool) -> Search[tuple[Fix, Draft]]:
        """What `rewrite` would write, with the last draft that it tried."""
        drafts = fixing(self.analysis, self.platform_model, None, only_gain=not is_timed)
        # Without a predicted gain, it goes on to discard every draft but a padding, which takes no registers.
        is_checked = not is_timed and self.prediction.verdict == "gain"
        draft = next(drafts)
        try:
            while True:
                try:
                    edits = yield from self._accepted(draft, is_checked)
                except CompilerRefusalError:
                    raise
                except RefusalError as error:
                    draft = drafts.throw(error)
                else:
                    draft = drafts.send(edits)
        except StopIteration as end:
            return end.value, draft

    def _unpredicted(self, fix: Fix, draft: Draft) -> Sequence[str | None]:
        """The notes that a timing leaves true. It is of one input, and so says nothing of other data."""
        if not fix.stage:
            return fix.notes
        by_data = self.prediction.by_data if set(fix.stage) == set(self.prediction.stage) else ()
        return range_sentence(by_data), self._assumed(draft.assumed)

    def _rewritten(self, fix: Fix, refusal: str | None, said: Sequence[str | None]) -> Tuned:
        variant = staged_variant(self.prediction, fix.stage)
        notes = self._notes([refusal, *said])
        return Tuned(self.analysis.name, self.platform_model.name, variant, fix.title, fix.edits, notes)

    def _notes(self, notes: Sequence[str | None]) -> tuple[str, ...]:
        untried = f"Only changes to {self.analysis.words.local_memory} were weighed: {self.obstacle}."
        return tuple(filter(None, (untried if self.obstacle else None, *notes)))

    def _assumed(self, more: Sequence[str]) -> str | None:
        assumed = (*self.analysis.facts.assumed, *more)
        return f"Assumed: {'; '.join(assumed)}." if assumed else None

    def _launch(self, launch: FreeLaunch | None) -> tuple[list[Edit], str | None]:
        """The edits of host code, and a note."""
        if launch is None:
            return [], None
        words, (grid, group) = self.analysis.words, launch.shape
        groups = shape_text(tuple(items // side for items, side in zip(grid, group, strict=True)))
        edits, edited = relaunched(self.analysis, launch)
        here = f"Here that is {groups} {words.group}s, or a grid of {shape_text(grid)} {words.item}s."
        return edits, " ".join(
            filter(None, (f"{launch.rule}.", here, edited, "The old launch stays right, and gains nothing."))
        )


def title_of(variant: Variant, analysis: Analysis, where: str) -> str:
    change = capitalised(doing(variant.steps, analysis.words, analysis.reading.labels))
    return f"{change} gives {variant.speedup:.2f}x on {where} ({variant.basis}: {figures(variant)})"


def tuning(analysis: Analysis, platform_model: PlatformModel, is_free: bool = False) -> Search[Tuned]:
    return (yield from Tuner(analysis, platform_model, is_free).tuned())
