"""Another mapping, or more outputs for each work-item, is predicted to gain, and local memory adds nothing to it.

`aristotle tune` writes the change. The hint is only information when no platform was chosen or collected, or when the
change needs a new launch.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.advisor.prediction.advice import advised_arrays, has_change

CODE = "LM104"


def check(case: LintContext) -> Iterator[Finding]:
    for best in case.bests:
        if best.drop_in and has_change(best) and not advised_arrays(best):
            severity = case.advice if best.drop_in.steps else "information"
            yield Finding(case.analysis.entry.function.name_span, severity, case.tuning_advice(best))
