"""The rewrites of one kernel at one launch: one for each subset of arrays that the predictor weighs."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from aristotle.advisor.prediction.kernel_answer import analyse
from aristotle.advisor.prediction.platforms import PlatformModel
from aristotle.advisor.rewriting.rewrite import rewrite
from aristotle.errors import AristotleError
from aristotle.frontend.source.analysis import Analysis

_CHECKS = re.compile(r'.*_was_rewritten_for_.*\n|\r?\n#if .*\n#error ".* was rewritten for .*\n#endif')


class Variant(NamedTuple):
    name: str
    text: str = ""  # the whole file, if there is one
    status: str = ""  # why there is none: unstageable, refused, or error for a fault in Aristotle
    detail: str = ""
    is_best: bool = False  # the plan that the predictor picks

    @property
    def digest(self) -> str:
        """Without the checks on macros and types, which make no code."""
        return sha256(_CHECKS.sub("", self.text).encode()).hexdigest()[:12] if self.text else ""


def stage_name(stage: Iterable[str]) -> str:
    return "+".join(sorted(stage))


def rewrites(analysis: Analysis, platform_model: PlatformModel) -> list[Variant]:
    prediction, variants = analyse(analysis, platform_model)
    if not variants or not variants.best:
        return [Variant("", status="unstageable", detail=prediction.reason)]
    best = variants.best.plan.stage
    return [rewritten(analysis, platform_model, stage)._replace(is_best=stage == best) for stage in variants.options]


def rewritten(analysis: Analysis, platform_model: PlatformModel, stage: tuple[str, ...]) -> Variant:
    try:
        return Variant(stage_name(stage), rewrite(analysis, platform_model, stage).text)
    except AristotleError as error:
        return Variant(stage_name(stage), status="refused", detail=one_line(error))
    except Exception as error:
        return Variant(stage_name(stage), status="error", detail=one_line(error))


def one_line(error: Exception) -> str:
    return " ".join((str(error) if isinstance(error, AristotleError) else repr(error)).split())[:500]
