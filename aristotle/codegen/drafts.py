"""A step applied to a user's kernel and printed: a draft, which no user sees until it is proved."""

from collections.abc import Callable, Collection, Sequence
from math import prod
from typing import NamedTuple

from aristotle.codegen.pins import with_assertions
from aristotle.codegen.printer import print_edits
from aristotle.codegen.text import Edit, text_of
from aristotle.codegen.unflattening import Unflattened, unflattened
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.source.launch_limits import MOST_BLOCK_THREADS
from aristotle.ir.trace import Region
from aristotle.ir.tree import KernelEntry, TranslationUnit
from aristotle.ir.tuning import LARGEST_ROOMY_GROUP, Tuning
from aristotle.transform.gathering.windows import Window
from aristotle.transform.legality.gathering import gather_kernel
from aristotle.transform.legality.padding import pad_kernel
from aristotle.transform.legality.reliance import Reliance, reliance_of
from aristotle.transform.legality.shrinking import FreeLaunch
from aristotle.transform.legality.staging import stage_kernel
from aristotle.transform.legality.tuning import tune_kernel
from aristotle.transform.plan.plan import Plan
from aristotle.transform.refusals import RefusalError
from aristotle.transform.steps.padding import Padding


class Draft(NamedTuple):
    analysis: Analysis
    edits: list[Edit]
    prove: Callable[[TranslationUnit, KernelEntry], None]  # given the edited file, parsed; raises RefusalError
    local_bytes: int  # that it adds
    assumed: tuple[str, ...] = ()
    reliance: Reliance = Reliance()
    launch: FreeLaunch | None = None  # if it is not the caller's

    def pinned(self, regions: Collection[Region] | None = None) -> "Draft":
        """With assertions for what decides the accesses to these arrays. Raises RefusalError with the reason."""
        reliance = reliance_of(self.analysis, regions)
        return self._replace(edits=with_assertions(self.analysis, self.edits, reliance.assertions), reliance=reliance)


def staging_draft(analysis: Analysis, plan: Plan, local_limit_bytes: int) -> Draft:
    """Raises RefusalError with the reason."""
    staged = stage_kernel(analysis, plan, local_limit_bytes)

    def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
        from aristotle.transform.proofs.staging import prove_staging  # predicting has no need of it

        prove_staging((analysis.unit, analysis.entry), (unit, entry), staged.certificate)

    assumed = staged.assumed
    if analysis.name.endswith(">"):
        assumed += (f"only {analysis.name} is to be staged, and other instances run the original code",)
    draft = Draft(
        analysis, _printed(analysis, still_starting(analysis, staged.entry)), prove, staged.plan.local_bytes, assumed
    )
    return draft.pinned(staged.reordered)


def tuning_draft(analysis: Analysis, tuning: Tuning, local_limit_bytes: int) -> Draft:
    """Raises RefusalError with the reason."""
    if form := unflattened(analysis):
        return _flat_draft(analysis, form, tuning, local_limit_bytes)
    tuned = tune_kernel(analysis, tuning, local_limit_bytes)

    def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
        from aristotle.transform.proofs.tuning import prove_tuning  # predicting has no need of it

        prove_tuning((analysis.unit, analysis.entry), (unit, entry), tuned.certificate)

    edits = _printed(analysis, tuned.entry)
    draft = Draft(analysis, edits, prove, tuned.plan.local_bytes, tuned.assumed, launch=tuned.launch)
    return draft.pinned(analysis.trace.regions)


def _flat_draft(analysis: Analysis, form: Unflattened, tuning: Tuning, local_limit_bytes: int) -> Draft:
    if tuning.is_free:
        raise RefusalError("a flat block keeps its launch")
    draft = tuning_draft(form.analysis, tuning, local_limit_bytes)

    def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
        draft.prove(unit, form.step.of_tuned(entry, len(analysis.entry.function.body.children)))

    return draft._replace(analysis=analysis, edits=form.flattened(draft.edits), prove=prove)


def gathering_draft(analysis: Analysis, windows: Sequence[Window]) -> Draft:
    """Raises RefusalError with the reason."""
    gathered = gather_kernel(analysis, windows)

    def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
        from aristotle.transform.proofs.gathering import prove_gathering  # predicting and probing have no need of it

        prove_gathering((analysis.unit, analysis.entry), (unit, entry), gathered.certificate)

    local_bytes = sum(window.local_bytes for window in windows)
    return Draft(analysis, _printed(analysis, still_starting(analysis, gathered.entry)), prove, local_bytes).pinned()


def padding_draft(analysis: Analysis, paddings: Sequence[Padding], local_limit_bytes: int) -> Draft:
    """Raises RefusalError with the reason."""
    edits = _printed(analysis, pad_kernel(analysis, paddings, local_limit_bytes))

    def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
        from aristotle.transform.proofs.padding import prove_padding  # predicting has no need of it

        prove_padding((analysis.unit, analysis.entry), (unit, entry), paddings, local_limit_bytes)

    return Draft(analysis, edits, prove, sum(padding.added_bytes for padding in paddings)).pinned()


def still_starting(analysis: Analysis, entry: KernelEntry) -> KernelEntry:
    """A large block has 64 registers for each thread, and without bounds a compiler may give the new code more."""
    is_tight = prod(analysis.facts.group) > LARGEST_ROOMY_GROUP and not entry.most_group_items
    return entry._replace(most_group_items=MOST_BLOCK_THREADS) if is_tight else entry


def _printed(analysis: Analysis, entry: KernelEntry) -> list[Edit]:
    return print_edits(analysis.entry, entry, analysis.unit.language, text_of(analysis.source.input.text))
