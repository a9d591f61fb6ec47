"""A kernel variant's features: cost terms for the rules, and inputs for the regressor."""

from array import array
from dataclasses import fields
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.costmodel.counts.traffic import Traffic, traffic
from aristotle.costmodel.model.capacity import Residency, miss_share, occupancy
from aristotle.costmodel.model.cost import Cost
from aristotle.costmodel.model.cpu_costs import cpu_costs
from aristotle.costmodel.model.gpu_costs import gpu_costs
from aristotle.costmodel.model.peaks import log_limits
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.store.records import Platform
from aristotle.transform.plan.plan import NAIVE, Plan

Floats = NDArray[np.float64]

# Too few measured kernels use scratch memory for a regressor to learn from them.
_DEMANDS = tuple(field.name for field in fields(Demand) if not field.name.startswith("scratch"))
_read_demand = attrgetter(*_DEMANDS)
_TIME = itemgetter(3)
LAUNCH_FACTS = (*(f"launch_{name}" for name in Traffic._fields), "miss_share", "may_alias")
FACTS = (*_DEMANDS, *(f"resident_{name}" for name in Residency._fields), *LAUNCH_FACTS)


class PairCounts(NamedTuple):
    """Pairs. The first axis is the pair, the second the variant (naive, staged)."""

    costs: Floats
    facts: Floats
    log_limits: Floats  # the least and the most time, by the peak rates


def costs(asked: Demand, moved: Traffic, platform: Platform) -> list[Cost]:
    return (cpu_costs if platform.device.kind == "cpu" else gpu_costs)(asked, moved, platform)


def cost_table(platform: Platform) -> list[Cost]:
    """The costs' resources, names and first multiples."""
    return costs(Demand(), Traffic._make([1] * len(Traffic._fields)), platform)


def count_pairs(streams: Streams, plans: list[Plan], platform: Platform) -> PairCounts:
    return _counted(_variants(streams, [NAIVE, *plans], platform), platform)


def count_as_written(first: Streams, second: Streams, platform: Platform) -> PairCounts:
    """Two kernels as one pair, such as one without its own tiles and with them."""
    return _counted([*_variants(first, [NAIVE], platform), *_variants(second, [NAIVE], platform)], platform)


def _variants(streams: Streams, plans: list[Plan], platform: Platform) -> list[tuple[tuple[Any, ...], ...]]:
    """The costs and the facts of each."""
    streams = streams.by(widths_of(platform.device))
    moved = traffic(streams)
    shared = (*moved, miss_share(moved, platform), streams.kernel.may_alias)
    return [
        (
            tuple(map(_TIME, costs(asked, moved, platform))),
            (*_read_demand(asked), *occupancy(asked, moved, platform), *shared),
        )
        for asked in (tally(streams, plan) for plan in plans)
    ]


def _counted(variants: list[tuple[tuple[Any, ...], ...]], platform: Platform) -> PairCounts:
    timed, facts = map(list, zip(*variants, strict=True))
    costs_ns = _paired(timed)
    limits = log_limits(costs_ns, *_names_and_multiples(platform), platform.device.kind)
    return PairCounts(costs_ns, np.log(_paired(facts) + 0.25), limits)


@lru_cache(maxsize=32)
def _names_and_multiples(platform: Platform) -> tuple[tuple[str, ...], Floats]:
    _, names, multiples, _ = zip(*cost_table(platform), strict=True)
    return names, np.array(multiples, dtype=float)


def _paired(variants: list[tuple[Any, ...]]) -> Floats:
    """The first variant beside each of the others."""
    rows = np.frombuffer(array("d", chain.from_iterable(variants))).reshape(len(variants), -1)
    pairs = np.empty((len(variants) - 1, 2, rows.shape[1]))
    pairs[:, 0], pairs[:, 1] = rows[0], rows[1:]
    return pairs
