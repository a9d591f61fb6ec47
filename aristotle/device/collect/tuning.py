"""Choosing a platform's recipe: first the fill and the pitch, then the chunk."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import geometric_mean
from typing import Any

from aristotle.device.measure.scale import Scale, largest_fitting
from aristotle.transform.plan.recipe import Recipe

# A recipe must beat the first one listed by this much, so that noise does not choose.
_MARGIN = 1.01

_ROW_TIMES_VECTOR = [{"index": "x*n + k", "loops": {"k": "n"}}, {"index": "k", "loops": {"k": "n"}}]
_LONG_LOOPS: tuple[dict[str, Any], ...] = (
    {"maps": ["MAP-205", "MAP-302"], "group": [16, 16]},
    {"maps": ["MAP-205", "MAP-204"], "group": [32, 8]},
    {"maps": _ROW_TIMES_VECTOR, "group": [128], "args": {"n": 4096}},
)
_WINDOWS: tuple[dict[str, Any], ...] = (
    {"maps": [{"emap": 8, "imap": "block", "radius": 2}], "group": [16, 16]},
    {"maps": ["MAP-508"], "group": [32, 8]},
    {"maps": ["MAP-110"], "group": [16, 16]},
)

FILL_RECIPES = (
    Recipe("pipelined", "counted"),
    Recipe("pipelined", "tight"),
    Recipe("unrolled", "counted"),
    Recipe("unrolled", "tight", reads="wide"),
    Recipe("loop", "tight", reads="wide"),
    Recipe("leader", "tight", reads="wide"),
)


def chunk_recipes(recipe: Recipe) -> tuple[Recipe, ...]:
    return tuple(recipe._replace(chunk=chunk) for chunk in (32, 16, 64))


def tuning_kernels(scale: Scale, long_loops_only: bool) -> Iterator[dict[str, Any]]:
    for description in _LONG_LOOPS + (() if long_loops_only else _WINDOWS):
        if sized := largest_fitting(description, scale, scale.reference_work / 8):
            yield sized


def best_recipe(candidates: Sequence[Recipe], speedups: Mapping[str, Mapping[Recipe, float]]) -> Recipe:
    """By the geometric mean, over the kernels on which every candidate ran."""
    complete = [row for row in speedups.values() if all(recipe in row for recipe in candidates)]
    if not complete:
        return candidates[0]
    scores = {recipe: geometric_mean(row[recipe] for row in complete) for recipe in candidates}
    scores[candidates[0]] *= _MARGIN
    return max(candidates, key=scores.__getitem__)
