"""`tune` for source that comes in a request."""

from typing import Any

from aristotle.advisor.prediction.from_source import only_kernel, sent, source_subjects
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.proving import result_of
from aristotle.advisor.rewriting.tuning import UnreadableKernelError, tuning
from aristotle.errors import InputError


def answer_tune(members: dict[str, Any], platform_model: PlatformModel, is_free: bool) -> dict[str, Any]:
    """From a request without its platform."""
    source = sent(members)
    analysis = only_kernel(source_subjects(source)).analysis
    try:
        return result_of(tuning(analysis, platform_model, is_free)).to_dict(source.input.text)
    except UnreadableKernelError as error:
        raise InputError("source", str(error)) from None
