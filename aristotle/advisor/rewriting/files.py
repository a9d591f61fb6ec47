"""A whole file rewritten: each kernel's best fix, and why the others have none."""

from typing import NamedTuple

from aristotle.advisor.prediction.from_source import only_kernel, source_subjects
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.fixes import Fix, NoGainError, fixing
from aristotle.advisor.rewriting.proving import joined, settled
from aristotle.codegen.text import text_of
from aristotle.frontend.project.sources import Source


class RewrittenFile(NamedTuple):
    text: str
    fixes: dict[str, Fix]  # by kernel
    refusals: list[str]
    without_gain: int  # of the refusals, those for kernels that could be rewritten


def rewrite_file(
    source: Source, platform_model: PlatformModel, stage: tuple[str, ...] | None, only_gain: bool = False
) -> RewrittenFile:
    subjects = source_subjects(source)
    analyses = [subject.analysis for subject in ([only_kernel(subjects)] if stage else subjects)]
    results = settled([fixing(analysis, platform_model, stage, only_gain) for analysis in analyses])
    fixes = {analysis.name: fix for analysis, fix in zip(analyses, results, strict=True) if isinstance(fix, Fix)}
    refusals = [str(result) for result in results if not isinstance(result, Fix)]
    text = text_of(source.input.text).edited(joined(fix.edits for fix in fixes.values()))
    return RewrittenFile(text, fixes, refusals, sum(isinstance(result, NoGainError) for result in results))
