"""How much of a kernel a platform holds at once: groups on a compute unit, and bytes in the last cache."""

from math import ceil
from typing import NamedTuple

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.traffic import Traffic
from aristotle.costmodel.occupancy import limits
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.store.records import Platform

_REGISTERS_PER_ITEM = 32  # what full occupancy leaves each work-item
_SPARE_REGISTERS = 16  # what a fill can hold within those


class Residency(NamedTuple):
    groups: int  # on a compute unit at once
    share: float  # of the work-items that a unit can hold
    rounds: float  # of resident groups, on the busiest unit
    busiest_groups: int


def occupancy(demand: Demand, traffic: Traffic, platform: Platform) -> Residency:
    arch = architecture_of(platform)
    registers = _REGISTERS_PER_ITEM + max(0, ceil((demand.held_words + demand.kept_words - _SPARE_REGISTERS) / 8) * 8)
    usage = limits.Usage(traffic.group_items, min(registers, arch.most_registers), ceil(demand.local_bytes))
    limit = limits.occupancy(arch, usage).groups_per_unit
    busiest = ceil(working_groups(demand, traffic) / platform.device.compute_units)
    groups = max(1, min(limit, busiest))
    rounds = busiest / groups
    share = groups * limits.group_waves(arch, traffic.group_items) / arch.waves
    # A last, partly filled round takes less than a full one but more than its share.
    return Residency(groups, share, (rounds + ceil(rounds)) / 2, busiest)


def working_groups(demand: Demand, traffic: Traffic) -> float:
    """A group that the guard turns away ends at once, unless it has tiles to fill."""
    return traffic.groups if demand.tiles else max(1.0, traffic.groups * traffic.active_groups)


def busy_share(demand: Demand, traffic: Traffic, busiest_groups: int) -> float:
    """Of what an active warp asks, the mean over the busiest unit's working groups. All warps help to fill."""
    groups = max(traffic.active_groups, 1 / busiest_groups) if demand.tiles else 1
    copying = min(1.0, 2 * demand.copy_turns / max(1.0, demand.loads + demand.stores + demand.local_accesses))
    return 1 - (1 - copying) * (1 - groups * traffic.active_warps)


def miss_share(traffic: Traffic, platform: Platform) -> float:
    """Of the arrays' bytes, the share that a repeated launch does not find in the last cache."""
    return _missed(traffic.read_bytes + traffic.written_bytes, platform)


def scratch_memory_bytes(demand: Demand, traffic: Traffic, resident: Residency, platform: Platform) -> float:
    """What private arrays move to and from memory, once the resident work-items' outgrow the last cache."""
    groups = working_groups(demand, traffic)
    held = min(groups, resident.groups * platform.device.compute_units) * traffic.group_items * demand.scratch_bytes
    return _missed(held, platform) * groups * traffic.group_items * demand.scratch_moved_bytes


def spilled_memory_bytes(demand: Demand, traffic: Traffic, resident: Residency, platform: Platform) -> float:
    """The same for spills. Each is stored and loaded once, and only part of them are alive at a time."""
    groups, spilled = working_groups(demand, traffic), 4 * demand.spilled_words * traffic.group_items
    held = min(groups, resident.groups * platform.device.compute_units) * spilled
    return max(0.0, 1 - platform.rates.cache_bytes / max(1.0, held)) ** 2 * 2 * groups * spilled


def _missed(held_bytes: float, platform: Platform) -> float:
    """Misses start before the cache is full, and take over at half again its size."""
    return min(1.0, max(0.0, (held_bytes / platform.rates.cache_bytes - 0.75) / 0.8))
