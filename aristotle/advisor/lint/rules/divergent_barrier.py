"""Some work-items of a group can skip this barrier.

All of a group must reach a barrier, or none. Otherwise the kernel can hang or read stale data. The rule runs
groups at the corners and the middle of the launch on paper, also with sizes that the group does not divide, and
fires on what it sees. A condition that is the same for the whole group is fine.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.frontend.source.hazard_runs import HazardRun
from aristotle.ir.description import shape_text
from aristotle.ir.trace import span_in_kernel

CODE = "LM301"


def check(case: LintContext) -> Iterator[Finding]:
    seen = set()
    for trial in case.analysis.trials:
        for barrier, arriving in trial.execution.divergences:
            if (span := span_in_kernel(barrier)) not in seen:
                seen.add(span)
                tests = (*barrier.context.guard, *(loop.test for loop in barrier.context.loops))
                sizes = ", ".join(case.analysis.guessed_sizes(tests, trial.facts)) or trial.changed
                yield Finding(span, "error", _message(arriving, trial, sizes))


def _message(arriving: int | None, trial: HazardRun, sizes: str) -> str:
    if arriving is None:
        return "Whether a work-item reaches this barrier depends on its own data, so some of a group can skip it."
    group = shape_text(trial.facts.group) + " (assumed)" * (not trial.facts.is_group_known)
    when = f" when {sizes}" * bool(sizes)
    return f"In a group of {group}, only {arriving} can reach this barrier{when}; all work-items must, or none."
