"""The plan that `generate` writes out, at the command line and in the server."""

from collections.abc import Collection

from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.prediction.predictor import planner_for, predict_variants
from aristotle.advisor.prediction.subjects import Subject
from aristotle.errors import InputError, quoted, suggestion
from aristotle.transform.plan.plan import Plan
from aristotle.transform.plan.view import PlanError, UnstageableError


def chosen_plan(subject: Subject, platform_model: PlatformModel, stage: Collection[str] | None) -> Plan:
    """The plan for `stage`, or else the best one. A refusal is in the terms of the subject's language."""
    kernel, words, labels = subject.kernel, subject.wording.words, subject.wording.labels
    if stage is None:
        variants = predict_variants(kernel, platform_model, words=words, labels=labels)
        if variants.best is None:
            raise UnstageableError(f"no staged kernel: {variants.refusal}")
        return variants.best.plan
    names = [array.name for array in kernel.arrays]
    for name in (name for name in stage if name not in names):
        raise InputError("--stage", f"there is no array {quoted(name)}; {suggestion(name, names)}")
    try:
        return planner_for(kernel, platform_model.platform, words).plan(stage)
    except PlanError as error:
        raise UnstageableError(error.worded(words, labels)) from None
