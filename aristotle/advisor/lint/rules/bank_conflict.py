"""Work-items of a warp access different words in one bank of local memory, so the access is serialised.

The degree is the most distinct words that one of 32 banks must serve. The pitch that is suggested has the fewest
conflicts over all accesses to the array, which is not always one more than the row.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.frontend.source.conflicts import Conflicts, conflicts
from aristotle.ir.description import shape_text
from aristotle.ir.trace import span_in_kernel

CODE = "LM202"


def check(case: LintContext) -> Iterator[Finding]:
    analysis = case.analysis
    for region, sharing in analysis.tiles.items() if case.gpus else ():
        found = conflicts(sharing, analysis.facts) if analysis.fits(sharing) else None
        if found:
            platforms = ", ".join(platform_model.name for platform_model in case.gpus)
            groups = case.words.groups_of(shape_text(analysis.facts.group))
            message = (
                f"This access to `{region.name}` has bank conflicts on {platforms}: {found.degree}-way"
                f" with {groups}{'' if analysis.facts.is_group_known else ' (assumed)'}. {_fix(found)}"
            )
            yield Finding(span_in_kernel(found.source_access), "warning", message)


def _fix(found: Conflicts) -> str:
    if found.best_pitch is None:
        return "No pitch removes them, so change how the array is indexed."
    change = f"Pad its rows from {found.pitch} to {found.best_pitch} elements"
    if found.best_degree == 1:
        return f"{change} to remove them."
    return f"No pitch removes them all. {change} to make them {found.best_degree}-way at worst."
