"""Work-items of a warp ask one bank of local memory for different words, so the access is repeated.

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
            group = "group" if analysis.facts.is_group_known else "an assumed group of"
            message = (
                f"{region.name} has a bank conflict here on {platforms}, {found.degree}-way"
                f" with {group} {shape_text(analysis.facts.group)}. {_mend(found)}"
            )
            yield Finding(span_in_kernel(found.source_access), "warning", message)


def _mend(found: Conflicts) -> str:
    if found.best_pitch is None:
        return "No pitch removes it."
    change = f"A pitch of {found.best_pitch} in place of {found.pitch}"
    if found.best_degree == 1:
        return f"{change} removes all its conflicts."
    return f"No pitch removes it. {change} has the fewest, {found.best_degree}-way at worst."
