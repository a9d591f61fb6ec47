"""Some work-items of a group can skip this barrier.

All of a group must reach a barrier, or none. Otherwise the kernel can hang or read stale data. The rule
interprets the groups at the corners and the middle of the launch, also with sizes that the group does not divide.
A condition that is the same for the whole group is fine.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.frontend.source.hazard_runs import HazardRun
from aristotle.ir.description import shape_text
from aristotle.ir.trace import span_in_kernel
from aristotle.ir.vocabulary import Vocabulary

CODE = "LM301"


def check(case: LintContext) -> Iterator[Finding]:
    seen = set()
    for trial in case.analysis.trials:
        for barrier, arriving in trial.execution.divergences:
            if (span := span_in_kernel(barrier)) not in seen:
                seen.add(span)
                tests = (*barrier.context.guard, *(loop.test for loop in barrier.context.loops))
                sizes = ", ".join(case.analysis.guessed_sizes(tests, trial.facts)) or trial.changed
                yield Finding(span, "error", _message(arriving, trial, sizes, case.words))


def _message(arriving: int | None, trial: HazardRun, sizes: str, words: Vocabulary) -> str:
    fix = f"All {words.item}s of a {words.group} must reach it, or none: move it out of the divergent code."
    if arriving is None:
        return f"Whether a {words.item} reaches this barrier depends on its own data, so some can skip it. {fix}"
    group = f"{shape_text(trial.facts.group)} {words.item}s{'' if trial.facts.is_group_known else ' (assumed)'}"
    when = f" when {sizes}" if sizes else ""
    return f"In a {words.group} of {group}, only {arriving} can reach this barrier{when}. {fix}"
