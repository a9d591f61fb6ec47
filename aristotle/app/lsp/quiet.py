"""What to show while code is half typed: a kernel that stops parsing keeps the hints that it had."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aristotle.advisor.lint.hint import Hint
from aristotle.advisor.lint.rules import cannot_analyse
from aristotle.app.lsp.analysis import DocumentAnalysis


class PublishedHints(NamedTuple):
    analysis: DocumentAnalysis
    hints: list[Hint]
    # The kernels whose failure to parse the user has been told of. None stands for the code outside kernels.
    reported: frozenset[str | None]
    is_refusal: bool  # of the whole file, and told


def in_full(analysis: DocumentAnalysis) -> PublishedHints:
    return PublishedHints(analysis, analysis.hints, _failures(analysis), analysis.has_failed and bool(analysis.hints))


def quietly(analysis: DocumentAnalysis, before: PublishedHints) -> PublishedHints:
    def carried(hints: Sequence[Hint]) -> list[Hint]:
        return list(_moved(hints, before.analysis.lines, analysis.lines))

    if analysis.has_failed:
        return (
            in_full(analysis) if before.is_refusal else before._replace(analysis=analysis, hints=carried(before.hints))
        )
    failures = _failures(analysis)
    new = failures - before.reported
    fresh = [hint for hint in analysis.hints if hint.kernel not in new]
    # Broken code can also swallow the kernel after it, or change its name.
    seen = {None, *(case.analysis.name for case in analysis.checked.cases)} if analysis.checked else set()
    kept = carried([hint for hint in before.hints if hint.kernel in new or (new and hint.kernel not in seen)])
    return PublishedHints(analysis, fresh + kept, failures - new, is_refusal=False)


def _failures(analysis: DocumentAnalysis) -> frozenset[str | None]:
    unparsed: frozenset[str | None] = analysis.checked.unparsed if analysis.checked else frozenset()
    is_outside = any(hint.code == cannot_analyse.CODE and hint.kernel is None for hint in analysis.hints)
    return unparsed | {None} if is_outside else unparsed


def _moved(hints: Sequence[Hint], old: list[str], new: list[str]) -> Iterator[Hint]:
    """Hints above the edit stay, those below it follow their lines, and those in it go."""
    above = _alike(old, new)
    below = _alike(old[above:][::-1], new[above:][::-1])
    shift = len(new) - len(old)
    for hint in hints:
        place = hint.place
        if place.end_line <= above:
            yield hint
        elif place.line > len(old) - below:
            yield hint._replace(place=place._replace(line=place.line + shift, end_line=place.end_line + shift))


def _alike(old: list[str], new: list[str]) -> int:
    """How many lines are the same from the start."""
    return next((index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
