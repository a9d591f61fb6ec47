"""The variants that are *pairs*: one `stage` step, at the description's own launch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from aristotle.ir.steps import KernelVariant, Step
from aristotle.transform.plan.recipe import Recipe

_PARAMETERS = {"arrays", *Recipe._fields}


class StagedArrays(NamedTuple):
    arrays: tuple[str, ...]
    recipe: Recipe


def staged_variant(arrays: Sequence[str], recipe: Recipe) -> KernelVariant:
    return KernelVariant((Step.of("stage", arrays=list(arrays), **recipe._asdict()),))


@lru_cache(maxsize=1024)
def staging_of(variant: KernelVariant) -> StagedArrays | None:
    """None for any other variant, also for a `stage` step with other parameters than a recipe's."""
    if variant.launch or [step.name for step in variant.steps] != ["stage"]:
        return None
    parameters = variant.steps[0].parameters
    if parameters.keys() != _PARAMETERS:
        return None
    return StagedArrays(tuple(parameters.pop("arrays")), Recipe(**parameters))
