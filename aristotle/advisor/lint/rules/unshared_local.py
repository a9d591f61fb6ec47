"""Each work-item touches only its own part of this local array.

Nothing is shared, so private variables would do without the local memory and its barriers. It may be deliberate:
an array that is indexed at run time cannot live in registers.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext

CODE = "LM204"


def check(case: LintContext) -> Iterator[Finding]:
    for region, sharing in case.analysis.tiles.items():
        if sharing.is_unshared and case.analysis.sees_all(sharing):
            message = (
                f"Each {case.words.item} accesses only its own part of `{region.name}`,"
                f" so it may not need {case.words.local_memory}. Consider private variables."
            )
            yield Finding(region.span, "information", message)
