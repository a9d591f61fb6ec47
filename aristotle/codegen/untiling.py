"""A kernel without its own tiles, as text that can be read and changed again, and the drafts that write it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from aristotle.codegen.drafts import Draft, still_starting
from aristotle.codegen.fallback import body_lines, with_fallback
from aristotle.codegen.printer import print_edits
from aristotle.codegen.text import Edit, text_of
from aristotle.frontend.project.settings import Launch
from aristotle.frontend.source.analysis import Analysis
from aristotle.frontend.syntax.parser import parse
from aristotle.frontend.syntax.soundness import first_problem
from aristotle.ir.tree import KernelEntry, Span, TranslationUnit
from aristotle.ir.vocabulary import as_code
from aristotle.transform.legality.reliance import Reliance
from aristotle.transform.legality.reverting import RevertedKernel, reverted_kernel
from aristotle.transform.legality.staging import stage_kernel
from aristotle.transform.legality.unstaging import UnstagedKernel, unstage_kernel
from aristotle.transform.plan.plan import Plan
from aristotle.transform.refusals import RefusalError

_LEFT_OVER = re.compile(r"(?<=\A\{)\r?\n(?=\r?\n)|\s*// What is left after the last whole chunk\.")
_REVERTED = "the kernel that `rewrite` was given has no race at these launches, as it had to for that rewrite"
_FALLBACK = "A launch that fails any of these tests runs the original code."
_FALLBACK_NOTE = re.compile(rf"// Without `.*`\. {_FALLBACK}\s*const bool (\w+)")
_SIDE_TEST = re.compile(r"(?:get_local_size\(\d\)|blockDim\.\w) == (\d+)")

Planning = Callable[[Analysis, Sequence[str]], Plan]  # stages the arrays of these names


def _body_text(analysis: Analysis) -> str:
    span = analysis.entry.function.body.span
    return "" if span.path else text_of(analysis.source.input.text)(span.start, span.end)


def has_fallback(analysis: Analysis) -> bool:
    """Whether its tiles are only those of the code that `rewrite --unstage` left as a fallback."""
    return bool(_FALLBACK_NOTE.search(_body_text(analysis)))


def direct_version(analysis: Analysis) -> KernelEntry | None:
    """Of a kernel with such a fallback, if the launch has the group for which its tiles were removed."""
    if not (note := _FALLBACK_NOTE.search(text := _body_text(analysis))):
        return None
    from aristotle.transform.proofs.unstaging import versions_of  # few kernels need it

    if tuple(map(int, _SIDE_TEST.findall(text, note.end())[:3])) == analysis.facts.group:
        with suppress(RefusalError):
            return versions_of((analysis.unit, analysis.entry), note[1]).direct[1]
    return None


class Untiled:
    """Raises RefusalError with the reason."""

    def __init__(self, given: Analysis) -> None:
        self.given = given
        if has_fallback(given):
            raise RefusalError(
                "its tiles were removed already, and only serve the launches that fail the tests at its top"
            )
        self.step: RevertedKernel | UnstagedKernel = reverted_kernel(given) or unstage_kernel(given)
        self.flag = self.step.certificate.flag if isinstance(self.step, UnstagedKernel) else None

    @cached_property
    def _plain(self) -> Draft:
        """With no fallback, and no proof."""
        given = self.given
        edits = print_edits(given.entry, self.step.entry, given.unit.language, text_of(given.source.input.text))
        draft = Draft(given, edits, lambda *_: None, 0)
        if isinstance(self.step, RevertedKernel):  # the checks of its macros still stand
            span = given.entry.function.body.span
            body = _LEFT_OVER.sub("", text_of(given.source.input.text)(span.start, span.end, edits))
            return draft._replace(edits=[Edit(span.start, span.end, body)], assumed=(_REVERTED,))
        return draft if self.flag else draft.pinned(given.trace.regions)

    @cached_property
    def analysis(self) -> Analysis:
        """Of the text with no tiles and no fallback, at the given kernel's launch."""
        given, facts = self.given, self.given.facts
        text = text_of(given.source.input.text).edited(_within(self._plain.edits, given.entry.function.body.span))
        source = replace(given.source, input=given.source.input._replace(text=text))
        unit = parse(source.input)
        entry = next((entry for entry in unit.kernels if entry.function.name == given.name), None)
        if entry is None or (problem := first_problem(entry, unit)):
            raise RefusalError(
                f"the rewrite would not compile ({problem.message if entry and problem else 'it is lost'})"
            )
        sizes = {given.trace.sizes[size].label: value for size, value in facts.values.items()}
        return Analysis(source, unit, entry, Launch(facts.grid, facts.group, {**sizes, **facts.lengths}))

    def draft(self, planning: Planning, local_limit_bytes: int, further: Draft | None = None) -> Draft:
        """`further` changes `self.analysis`. Raises RefusalError with the reason."""
        given, step, plain = self.given, self.step, self._plain

        def prove(unit: TranslationUnit, entry: KernelEntry) -> None:
            # Predicting has no need of these.
            from aristotle.transform.proofs.comparison import Comparison
            from aristotle.transform.proofs.unstaging import prove_direct, prove_fallback, versions_of

            original, direct, tests = (given.unit, given.entry), (unit, entry), None
            if self.flag:
                versions = versions_of(direct, self.flag)
                prove_fallback(original, versions)
                direct, tests = versions.direct, versions.tests
            if further:
                further.prove(*direct)
                direct = self.analysis.unit, self.analysis.entry
            if isinstance(step, UnstagedKernel):
                prove_direct(original, direct, step.certificate, tests)
                return
            self._prove_reverted(step, planning, local_limit_bytes)
            Comparison((self.analysis.unit, self.analysis.entry), direct).aligned()

        changed, inside, outside = given, plain.edits, list[Edit]()
        if further:
            changed, inside, outside = self.analysis, *self._parted(further.edits)
        if self.flag:
            if further and further.launch:
                raise RefusalError("its original code needs the caller's launch")
            assert isinstance(step, UnstagedKernel)
            note = f"Without {as_code(step.tiles)}. {_FALLBACK}"
            edits = with_fallback(given, body_lines(changed, inside), self.flag, step.tests, note)
            plain = plain._replace(edits=edits).pinned(given.trace.regions)
        elif further:
            span, own = changed.entry.function.body.span, given.entry.function.body.span
            body = Edit(own.start, own.end, text_of(changed.source.input.text)(span.start, span.end, inside))
            plain = plain._replace(edits=[body, *(edit for edit in plain.edits if not edit.is_in(own.start, own.end))])
        if not further:
            bounded = still_starting(given, given.entry)
            bounds = print_edits(given.entry, bounded, given.unit.language, text_of(given.source.input.text))
            return plain._replace(edits=[*bounds, *plain.edits], prove=prove)
        return further._replace(
            analysis=given,
            edits=[*plain.edits, *(edit for edit in outside if edit not in plain.edits)],
            prove=prove,
            assumed=(*plain.assumed, *further.assumed),
            reliance=_both(plain.reliance, further.reliance),
        )

    def _prove_reverted(self, step: RevertedKernel, planning: Planning, local_limit_bytes: int) -> None:
        """That the given kernel is a rewrite of this one. Staging this one again only gives the proof its hints."""
        from aristotle.transform.proofs.staging import prove_staging

        plain, given, refusals = self.analysis, self.given, []
        for launch in (step.launch.over(given.launch), step.launch, step.launch.over(plain.launch)):
            before = Analysis(plain.source, plain.unit, plain.entry, launch)
            try:
                hints = stage_kernel(before, planning(before, step.arrays), local_limit_bytes).certificate
                return prove_staging((plain.unit, plain.entry), (given.unit, given.entry), hints)
            except RefusalError as error:
                refusals.append(error)
        raise RefusalError(f"`rewrite` wrote it, and it was edited since, or planned for other sizes ({refusals[0]})")

    def _parted(self, edits: Sequence[Edit]) -> tuple[list[Edit], list[Edit]]:
        """Those in the body of `self.analysis`, and the others as edits to the given file."""
        span = self.analysis.entry.function.body.span
        inside, shift = _within(edits, span), self.given.entry.function.body.span.end - span.end
        others = (edit for edit in edits if edit not in inside)
        return inside, [
            e._replace(start=e.start + shift, end=e.end + shift) if e.start > span.start else e for e in others
        ]


def _within(edits: Sequence[Edit], span: Span) -> list[Edit]:
    return [edit for edit in edits if edit.is_in(span.start, span.end)]


def _both(one: Reliance, other: Reliance) -> Reliance:
    formulas = tuple(dict.fromkeys((*one.formulas, *other.formulas)))
    return Reliance(
        one.macros | other.macros, one.switches | other.switches, one.assertions + other.assertions, formulas
    )
