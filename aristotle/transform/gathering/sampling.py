"""The updates that some groups of a launch make, as arrays by group, iteration and work-item."""

from math import prod
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from aristotle.frontend.source.binding import Binding
from aristotle.ir.banks import WARP, Integers
from aristotle.ir.evaluate import evaluate, scramble
from aristotle.ir.expr import GLOBAL_IDS, GROUP_IDS, LOCAL_IDS, Expr
from aristotle.ir.kernel import trip_range
from aristotle.transform.gathering.picks import AtomicSite, Pick

Flags = NDArray[np.bool_]

_UPDATES = 2**14
_UPDATES_OF_ALL_SITES = 2**17
_FEWEST_GROUPS = 3
_MOST_GROUPS = 64
_HASHES = 2**32


class DataAssumption(NamedTuple):
    """What is taken of the data."""

    hot_share: float = 0  # of the picks, those that fall on one bin; the others are uniform
    passing_share: float = 1  # where a condition on data decides whether an update is made


class Sample(NamedTuple):
    """One site's. The last axis is whole warps."""

    site: AtomicSite
    values: dict[str, Any]  # of the ids, sizes and loop variables
    steady: Integers
    is_made: Flags  # as far as ids decide
    weight: float  # the iterations that each one here stands for

    def addresses(self, data: DataAssumption, bind: Binding) -> Integers:
        found = self.steady
        for pick in self.site.picks:
            found = found + (pick.first + self._picked(pick, data, bind)) * pick.stride
        return np.broadcast_to(found, self.is_made.shape)

    def _picked(self, pick: Pick, data: DataAssumption, bind: Binding) -> Any:
        """Data that is loaded by fewer ids, such as a row's label, is the same along the others."""
        mixed: Any = crc32(pick.value.text.encode())
        for source in sorted(bind.trace.unknowns.sources([pick.value]) & self.values.keys() or {"x"}):
            mixed = scramble(scramble(mixed + self.values[source]) + 1)
        return np.where(scramble(mixed + 1) < data.hot_share * _HASHES, 0, mixed * pick.count // _HASHES)

    def passing(self, share: float) -> Flags:
        if not self.site.is_conditional or share >= 1:
            return self.is_made
        return self.is_made & (np.random.default_rng(0).random(self.is_made.shape) < share)


def samples(sites: list[AtomicSite], bind: Binding) -> list[Sample]:
    """All of the same groups, which are spread over the launch."""
    items, groups = prod(bind.facts.group), prod(bind.facts.groups)
    each = items * max(bind.repeats(site.source_access.context.loops) for site in sites)
    updates = min(_UPDATES, _UPDATES_OF_ALL_SITES // len(sites))
    count = int(np.clip(updates / max(each, 1), _FEWEST_GROUPS, _MOST_GROUPS))
    # Steps of the golden ratio line up with no pitch.
    chosen = np.arange(groups) if groups <= count else (np.arange(count) * 0.6180339887 % 1 * groups).astype(np.int64)
    return [_sample(site, bind, chosen, updates) for site in sites]


def group_values(bind: Binding, numbers: Integers) -> dict[str, Any]:
    """The sizes, and the ids of the groups that start in this order."""
    ids = np.unravel_index(numbers, bind.facts.groups, order="F")
    return {**bind.facts.sizes, **dict(zip(GROUP_IDS, ids, strict=True))}


def value_of(expr: Expr, values: dict[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return evaluate(expr, values)


def _sample(site: AtomicSite, bind: Binding, groups: Integers, updates: int) -> Sample:
    facts, items = bind.facts, prod(bind.facts.group)
    lanes = np.arange(-(-items // WARP) * WARP)
    values = group_values(bind, groups[:, None, None])
    is_made: Any = lanes < items
    for axis, ids in enumerate(np.unravel_index(lanes % items, facts.group, order="F")):
        values[LOCAL_IDS[axis]], values[GLOBAL_IDS[axis]] = ids, values[GROUP_IDS[axis]] * facts.group[axis] + ids
    loops = [loop for loop in map(bind.loops.get, site.source_access.context.loops) if loop]
    trips = [max(1, trip_range(loop, bind.ranges)[1]) for loop in loops]
    taken: list[int] = []
    for most in reversed(trips):
        taken.insert(0, min(most, max(1, updates // items // prod(taken))))
    turns = np.indices(taken).reshape(len(taken), prod(taken))
    for loop, most, count, turn in zip(loops, trips, taken, turns, strict=True):
        start, stop, step = (value_of(part, values) for part in loop[1:])
        values[loop.name] = start + (turn * most // count)[:, None] * step
        is_made = is_made & (values[loop.name] < stop)
    for test in site.guard:
        is_made = is_made & (value_of(test, values) != 0)
    shape = (len(groups), prod(taken), len(lanes))
    steady = np.broadcast_to(value_of(site.steady, values), shape)
    return Sample(site, values, steady, np.broadcast_to(is_made, shape), prod(trips) / prod(taken))
