"""A gathered kernel's features, for the same kind of model as a staged one's."""

from collections.abc import Sequence
from functools import lru_cache
from math import log

import numpy as np

from aristotle.costmodel.gathering.analysis import GatheringWork, NonAtomicWork
from aristotle.costmodel.gathering.contention import Contention, Global, Local
from aristotle.costmodel.gathering.costs import costs
from aristotle.costmodel.model.inputs import Inputs, PairCounts
from aristotle.costmodel.model.peaks import log_limits
from aristotle.store.records import Platform

# With how much each counts outside the measured range. More of the same work is predictable; a kind of update that
# was never measured is not.
_SURPRISE = {
    "groups": 0.3, "group_items": 1, "updates": 0.5, "cells": 0.5, "flushed_share": 0.5, "packet_share": 0.5,
    "hottest_share": 0.5, "other_work": 0.5, "windows": 0.3, "is_wide": 2, "is_retried": 2, "has_amounts": 0.3,
}  # fmt: skip


@lru_cache(maxsize=32)
def gathering_inputs(platform: Platform) -> Inputs:
    sent = Global._make([1] * len(Global._fields))
    array = Contention(sent, sent, Local(cells=1), *[1] * (len(Contention._fields) - 3))
    work = GatheringWork(NonAtomicWork._make([1] * len(NonAtomicWork._fields)), (array,))
    surprise, overlap = np.array(list(_SURPRISE.values()), float), 1.5 if platform.device.kind == "cpu" else 3.0
    return Inputs(tuple(costs(work, platform, is_gathered=True)), tuple(_SURPRISE), surprise, overlap)


def count_gatherings(works: Sequence[GatheringWork], platform: Platform) -> PairCounts:
    variants = ([costs(work, platform, is_gathered) for is_gathered in (False, True)] for work in works)
    costs_ns = np.array([[[cost[3] for cost in each] for each in pair] for pair in variants])
    _, names, multiples, _ = zip(*gathering_inputs(platform).costs, strict=True)
    limits = log_limits(costs_ns, names, np.array(multiples, float), platform.device.kind)
    return PairCounts(costs_ns, np.array([[_facts(work)] * 2 for work in works]), limits)


def _facts(work: GatheringWork) -> list[float]:
    """Scaled so that a difference of 1 matters about as much in each."""
    rest, arrays = work.rest, work.gathered
    updates = max(1e-3, sum(array.direct.updates for array in arrays))
    busiest = max(arrays, key=lambda array: array.direct.line_packets)
    return [
        log(rest.groups) / 2,
        log(rest.group_items),
        log(updates / rest.group_items) / 1.5,
        log(sum(array.local.cells for array in arrays)) / 1.5,
        log(max(1e-3, sum(array.flush.updates for array in arrays)) / updates) / 2,
        log(max(1e-3, sum(array.direct.packets for array in arrays)) / updates),
        log(max(1e-3, busiest.direct.address_updates) / updates) / 2,
        log(1 + rest.plain_ops + 8 * rest.special_ops + 4 * rest.loads) / 2,
        log(busiest.windows) / 3,
        2 * max(array.is_wide for array in arrays),
        2 * float(any(array.local.wide_repeats for array in arrays)),
        float(any(array.local.adding_repeats for array in arrays)),
    ]
