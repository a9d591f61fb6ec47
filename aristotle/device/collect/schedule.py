"""What to measure, most useful first."""

from collections import deque
from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

from aristotle.device.collect.spread import spread
from aristotle.device.measure.scale import Scale, fits, largest_fitting
from aristotle.device.measure.trial import PairJob
from aristotle.ir.catalogue import CATALOGUE
from aristotle.ir.description import read_description
from aristotle.store.records import REPEAT_RUN
from aristotle.transform.plan.recipe import Recipe

_PAPER_SIDES = (128, 256, 512, 1024, 2048, 4096)
_OTHER_GROUPS = ([32, 8], [8, 8], [32, 32], [64, 4], [32, 4])
_SUBSETS = 3
_SPREAD_PER_CATALOGUE = 8
_REPEAT_EVERY = 12
# A repeat waits this many kernels, so that it meets the machine in another state.
_REPEAT_LAG = 4

_SINGLES = [[entry.id] for entry in CATALOGUE.values()]
_PRODUCTS = [["MAP-205", "MAP-302"], ["MAP-205", "MAP-204"], ["MAP-303", "MAP-302"], ["MAP-303", "MAP-204"]]


def jobs(scale: Scale, recipe: Recipe, seed: int) -> Iterator[PairJob]:
    """Endless, and the same for the same arguments, which is what lets a collection resume."""
    waiting: deque[PairJob] = deque()
    for number, description in enumerate(_descriptions(scale, seed)):
        job = PairJob(description, (recipe,), _SUBSETS)
        yield job
        if number % _REPEAT_EVERY == 0:
            waiting.append(job._replace(run=REPEAT_RUN))
            if len(waiting) > _REPEAT_LAG:
                yield waiting.popleft()


def _descriptions(scale: Scale, seed: int) -> Iterator[dict[str, Any]]:
    others = spread(scale, seed)
    for maps in _PRODUCTS[:1] + _SINGLES:
        if reference := largest_fitting({"maps": maps, "group": [16, 16]}, scale, scale.reference_work):
            yield reference
        yield next(others)
    for description in _catalogue(scale, seed):
        yield description
        for _ in range(_SPREAD_PER_CATALOGUE):
            yield next(others)
    yield from others


def _catalogue(scale: Scale, seed: int) -> Iterator[dict[str, Any]]:
    """The default launch first, then the paper's other sizes, then other groups."""
    tiers = (
        (product([2048], [[16, 16]]), scale.reference_work),
        (product(_PAPER_SIDES, [[16, 16]]), scale.reference_work),
        (product((256, 1024, 4096), _OTHER_GROUPS), 2 * scale.work),
    )
    for launches, work in tiers:
        tier = [
            {"maps": maps, "grid": [side, side], "group": group}
            for (side, group), maps in product(launches, _PRODUCTS + _SINGLES)
        ]
        Random(seed).shuffle(tier)
        yield from (description for description in tier if fits(read_description(description).kernel, scale, work))
