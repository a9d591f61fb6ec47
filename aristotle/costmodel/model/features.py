"""A staged kernel's features: cost terms for the rules, and facts for the regressor."""

from array import array
from dataclasses import fields
from functools import lru_cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.counts.tally import tally
from aristotle.costmodel.counts.traffic import Traffic, traffic
from aristotle.costmodel.counts.vectors import FillWork, ItemWork, item_work
from aristotle.costmodel.counts.widths import NVIDIA_WIDTHS
from aristotle.costmodel.model.capacity import Residency, miss_share, occupancy
from aristotle.costmodel.model.cpu_costs import CPU_FACTS, cpu_costs, cpu_facts
from aristotle.costmodel.model.gpu_costs import gpu_costs
from aristotle.costmodel.model.inputs import Floats, Inputs, PairCounts
from aristotle.costmodel.model.peaks import log_limits
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.store.records import Platform
from aristotle.transform.plan.plan import NAIVE, Plan

_DEMANDS = tuple(field.name for field in fields(Demand))
_read_demand = attrgetter(*_DEMANDS)
_TIME = itemgetter(3)
_LAUNCH_FACTS = (*(f"launch_{name}" for name in Traffic._fields), "miss_share", "may_alias")
FACTS = (*_DEMANDS, *(f"resident_{name}" for name in Residency._fields), *_LAUNCH_FACTS)
_TILES = FACTS.index("tiles")  # as a logarithm, which is below 0 for none

# More of the same work is predictable; a kind of launch that was never measured is not.
_KINDS = ("launch_group_items", "launch_arrays", "launch_items_per_active")
_SIZES = (
    "launch_groups", "launch_read_bytes", "launch_written_bytes", "launch_largest_reread_bytes", "launch_rereads",
    "launch_second_pass_bytes",
    "resident_rounds", "resident_busiest_groups", "local_bytes", "load_bytes", "local_load_bytes", "walk_bytes",
    "walk_alignment", "load_spacing", "load_alignment", "store_spacing", "store_alignment",
    "scratch_bytes", "scratch_moved_bytes", "scratch_requests", "spilled_words", "constant_passes",
    "striding_loads", "set_striding_loads", "constant_misses", "constant_loads", "constant_pairs",
    "scratch_scattered", "scratch_rounds", "lone_scratch_requests", "revisiting_rounds", "column_lines", *CPU_FACTS,
)  # fmt: skip
_SCALING_UNITS = ("issued_per_float", "request_wavefronts")


@lru_cache(maxsize=32)
def staging_inputs(platform: Platform) -> Inputs:
    asked, moved, is_cpu = Demand(), Traffic._make([1] * len(Traffic._fields)), platform.device.kind == "cpu"
    work = ItemWork({}, FillWork(), has_barriers=False)
    costs = cpu_costs(asked, work, moved, platform) if is_cpu else gpu_costs(asked, moved, platform)
    facts = (*FACTS, *CPU_FACTS) if is_cpu else FACTS
    surprise = np.array([2.5 if fact in _KINDS else 0.2 if fact in _SIZES else 0.7 for fact in facts])
    # A cost means something else where an architecture's own units scale it.
    arch, widths = architecture_of(platform), widths_of(platform.device)
    units = [f"{name} {value}" for name in _SCALING_UNITS if (value := getattr(arch, name)) > 1]
    units += [] if widths == NVIDIA_WIDTHS else [str(widths)]
    return Inputs(tuple(costs), facts, surprise, 1.5 if is_cpu else 3.0, is_cpu, tuple(units))


def has_own_tiles(counted: PairCounts) -> bool:
    """Of one kernel's pairs."""
    return bool(counted.facts[0, 0, _TILES] > 0)


def count_pairs(streams: Streams, plans: list[Plan], platform: Platform) -> PairCounts:
    return _counted(_variants(streams, [NAIVE, *plans], platform), platform)


def count_as_written(first: Streams, second: Streams, platform: Platform) -> PairCounts:
    """Two kernels as one pair, such as one without its own tiles and with them."""
    return _counted([*_variants(first, [NAIVE], platform), *_variants(second, [NAIVE], platform)], platform)


def _variants(streams: Streams, plans: list[Plan], platform: Platform) -> list[tuple[tuple[Any, ...], ...]]:
    """The costs and the facts of each."""
    streams = streams.by(widths_of(platform.device))
    moved, found = traffic(streams), list[tuple[tuple[Any, ...], ...]]()
    shared = (*moved, miss_share(moved, platform), streams.kernel.may_alias)
    for plan in plans:
        asked = tally(streams, plan)
        facts = (*_read_demand(asked), *occupancy(asked, moved, platform), *shared)
        if platform.device.kind == "cpu":
            work = item_work(streams, plan)
            costs, facts = cpu_costs(asked, work, moved, platform), (*facts, *cpu_facts(work, moved.group_items))
        else:
            costs = gpu_costs(asked, moved, platform)
        found.append((tuple(map(_TIME, costs)), facts))
    return found


def _counted(variants: list[tuple[tuple[Any, ...], ...]], platform: Platform) -> PairCounts:
    timed, facts = map(list, zip(*variants, strict=True))
    costs_ns = _paired(timed)
    limits = log_limits(costs_ns, *_names_and_multiples(platform), platform.device.kind)
    return PairCounts(costs_ns, np.log(_paired(facts) + 0.25), limits)


@lru_cache(maxsize=32)
def _names_and_multiples(platform: Platform) -> tuple[tuple[str, ...], Floats]:
    _, names, multiples, _ = zip(*staging_inputs(platform).costs, strict=True)
    return names, np.array(multiples, dtype=float)


def _paired(variants: list[tuple[Any, ...]]) -> Floats:
    """The first variant beside each of the others."""
    rows = np.frombuffer(array("d", chain.from_iterable(variants))).reshape(len(variants), -1)
    pairs = np.empty((len(variants) - 1, 2, rows.shape[1]))
    pairs[:, 0], pairs[:, 1] = rows[0], rows[1:]
    return pairs
