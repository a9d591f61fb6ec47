"""The change of resources or group size that would raise occupancy."""

from bisect import bisect_left
from typing import NamedTuple

from aristotle.costmodel.occupancy.architectures import Architecture
from aristotle.costmodel.occupancy.limits import Occupancy, Resource, Usage, occupancy

_FIXED = ("waves", "groups")  # only another group size moves these


class OccupancyStep(NamedTuple):
    most: dict[Resource, int]  # all of these must hold
    reached: Occupancy


def next_step(arch: Architecture, usage: Usage) -> OccupancyStep | None:
    """The least cut that lets one more group in, at this group size."""
    now = occupancy(arch, usage)
    if any(resource in _FIXED for resource in now.limited_by):
        return None
    most = {resource: most_for(arch, usage, resource, now.groups_per_unit + 1) for resource in now.limited_by}
    return OccupancyStep(most, occupancy(arch, with_amounts(usage, most))) if all(most.values()) else None


def most_for(arch: Architecture, usage: Usage, resource: Resource, groups: int) -> int:
    """The most of a resource, up to what is used now, that allows this many groups. 0 if no amount does."""

    def is_too_much(amount: int) -> bool:
        return occupancy(arch, with_amounts(usage, {resource: amount})).limits[resource] < groups

    return bisect_left(range(1, getattr(usage, resource) + 1), True, key=is_too_much)


def better_group(arch: Architecture, usage: Usage) -> tuple[int, Occupancy] | None:
    """The nearest size that keeps the most waves resident, if registers and local memory stay as they are."""
    now = occupancy(arch, usage)
    # Tiles are shaped by the group, so with them another size is advice only where nothing else helps.
    if usage.local_bytes and set(now.limited_by).isdisjoint(_FIXED):
        return None
    sizes = range(arch.wave_items, arch.group_items + 1, arch.wave_items)
    tried = [(size, occupancy(arch, usage._replace(group_items=size))) for size in sizes]
    best = max(tried, key=lambda one: (one[1].waves_per_unit, -abs(one[0] - usage.group_items)))
    return best if best[1].waves_per_unit > now.waves_per_unit else None


def with_amounts(usage: Usage, amounts: dict[Resource, int]) -> Usage:
    return Usage(**usage._asdict() | {str(resource): amount for resource, amount in amounts.items()})
