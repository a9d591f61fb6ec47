"""Why an array that the staging model cannot analyse gets no verdict."""

from aristotle.advisor.lint.rule import LintContext
from aristotle.costmodel.gathering.analysis import survey_of
from aristotle.ir.trace import Region
from aristotle.transform.gathering.targets import has_atomics


def why_no_verdict(case: LintContext, region: Region | None, reason: str) -> str | None:
    """None for one whose atomics can be gathered, or that has no contention to speak of."""
    survey = survey_of(case.analysis) if region and has_atomics(case.analysis.trace) else None
    window = survey.windows.get(region.name) if survey and region else None
    if survey is None or window is None:
        return reason
    limit = max(platform_model.platform.device.local_bytes for platform_model in case.platforms)
    return survey.obstacle(window, limit) if survey.is_contended(window.name) else None
