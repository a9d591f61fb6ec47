"""A variant of a kernel as numbers: its costs for the rules, and its facts for the regressor."""

from dataclasses import fields
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.counts.demand import Demand, demand
from aristotle.counts.streams import Streams
from aristotle.counts.traffic import Traffic, traffic
from aristotle.database.records import Platform
from aristotle.model.capacity import Occupancy, miss_share, occupancy
from aristotle.model.cost import Cost
from aristotle.model.cpu_costs import cpu_costs
from aristotle.model.gpu_costs import gpu_costs
from aristotle.plan.plan import NAIVE, Plan

Floats = NDArray[np.float64]

_DEMANDS = tuple(field.name for field in fields(Demand))
_read_demand = attrgetter(*_DEMANDS)
_LAUNCH_FACTS = ("miss_share", "may_alias")
LAUNCH_FACTS = (*(f"launch_{name}" for name in Traffic._fields), *_LAUNCH_FACTS)
FACTS = (*_DEMANDS, *(f"resident_{name}" for name in Occupancy._fields), *LAUNCH_FACTS)


class Counted(NamedTuple):
    """Pairs. The first axis is the pair, the second the variant (naive, staged)."""

    costs: Floats
    facts: Floats

    def take(self, chosen: NDArray[np.bool_] | NDArray[np.intp] | slice) -> "Counted":
        return Counted(self.costs[chosen], self.facts[chosen])


def costs(asked: Demand, moved: Traffic, platform: Platform) -> list[Cost]:
    return (cpu_costs if platform.device.kind == "cpu" else gpu_costs)(asked, moved, platform)


def cost_table(platform: Platform) -> list[Cost]:
    """The costs' resources, names and first multiples."""
    return costs(Demand(), Traffic(1, 1, 1, 0, 0, 0, 1, False, False, False, False), platform)


def count_pairs(streams: Streams, plans: list[Plan], platform: Platform) -> Counted:
    kernel = streams.kernel
    moved = traffic(kernel, streams.footprints)
    shared = (*moved, miss_share(moved, platform), kernel.may_alias)
    timed, facts = [], []
    for plan in (NAIVE, *plans):
        asked = demand(streams, plan)
        timed.append([cost[3] for cost in costs(asked, moved, platform)])
        facts.append((*_read_demand(asked), *occupancy(asked, moved, platform), *shared))
    pairs = [(0, staged + 1) for staged in range(len(plans))]
    return Counted(np.array(timed, dtype=float)[pairs,], np.log(np.array(facts, dtype=float) + 0.25)[pairs,])
