"""A whole file rewritten: each kernel's best fix, and why the others have none."""

from typing import NamedTuple

from aristotle.advisor.prediction.from_source import only_kernel, source_subjects
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.fixes import Fix, NoGainError, best_fix
from aristotle.codegen.rewriting.text import Text
from aristotle.errors import AristotleError, InputError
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
    fixes, refusals, without_gain = {}, [], 0
    for subject in [only_kernel(subjects)] if stage else subjects:
        try:
            fixes[subject.analysis.name] = best_fix(subject.analysis, platform_model, stage, only_gain)
        except InputError:
            raise
        except AristotleError as error:
            refusals.append(str(error))
            without_gain += isinstance(error, NoGainError)
    # Each kernel's edits start with the same lines for the top of the file.
    edits = {(edit, fix.edits[:at].count(edit)): edit for fix in fixes.values() for at, edit in enumerate(fix.edits)}
    return RewrittenFile(Text(source.input.text).edited(edits.values()), fixes, refusals, without_gain)
