"""Staging is predicted to gain, but Aristotle cannot write it.

The message gives the reason, and often what to change or to give, such as a table's length. The plan gains more than
any that can be written.
"""

from collections.abc import Iterator

from aristotle.advisor.lint.rule import Finding, LintContext
from aristotle.advisor.prediction.writability import distinct_refusals, why_refused
from aristotle.costmodel.model.scores import THRESHOLD

CODE = "LM105"


def check(case: LintContext) -> Iterator[Finding]:
    regions, labels = case.analysis.reading.regions, case.analysis.reading.labels
    for prediction, _ in case.predictions:
        advised = prediction.stage if prediction.verdict == "gain" else ()
        for plan in distinct_refusals(prediction.refused):
            if plan.method == "stage" and plan.speedup > THRESHOLD * (prediction.speedup or 1):
                # The array that is in the way, as far as the reason tells.
                array = min(plan.stage, key=lambda name: (f"`{labels[name]}`" not in plan.reason, name in advised))
                span = case.busiest_use(regions[array], is_store=array != regions[array].name)
                message = f"On {prediction.platform}, {why_refused(plan, labels)}. {case.scope}"
                yield Finding(span, "information", message)
