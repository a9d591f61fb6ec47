"""A whole file rewritten: each kernel's best fix, and why the others have none."""

from typing import NamedTuple

from aristotle.advisor.prediction.from_source import only_kernel, source_subjects
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.fixes import Fix, NoGainError, fixing
from aristotle.advisor.rewriting.proving import joined, settled
from aristotle.codegen.text import text_of
from aristotle.errors import AristotleError
from aristotle.frontend.project.sources import Source
from aristotle.frontend.source.analysis import Analysis
from aristotle.ir.tree import Span


class RewrittenFile(NamedTuple):
    text: str
    fixes: dict[str, Fix]  # by kernel
    refusals: list[str]
    without_gain: int  # of the refusals, those for kernels that could be rewritten


def rewrite_file(
    source: Source, platform_model: PlatformModel, stage: tuple[str, ...] | None, only_gain: bool = False
) -> RewrittenFile:
    subjects = source_subjects(source)
    # A template's instances share one text, so they take turns until one of them has changed it.
    waiting: dict[tuple[Span, str], list[Analysis]] = {}
    for subject in [only_kernel(subjects)] if stage else subjects:
        function = subject.analysis.entry.function
        waiting.setdefault((function.name_span, function.name.partition("<")[0]), []).append(subject.analysis)
    fixes: dict[str, Fix] = {}
    errors: list[AristotleError] = []
    while turn := [(instances.pop(0), instances) for instances in waiting.values() if instances]:
        results = settled([fixing(analysis, platform_model, stage, only_gain) for analysis, _ in turn])
        for (analysis, others), result in zip(turn, results, strict=True):
            if isinstance(result, AristotleError):
                errors.append(result)
                continue
            fixes[analysis.name] = result
            why = f"is not rewritten: the template is rewritten for {analysis.name}; choose with --kernel 'NAME<...>'"
            errors += (AristotleError(f"{other.name} {why}") for other in others)
            others.clear()
    text = text_of(source.input.text).edited(joined(fix.edits for fix in fixes.values()))
    without_gain = sum(isinstance(error, NoGainError) for error in errors)
    return RewrittenFile(text, fixes, list(map(str, errors)), without_gain)
