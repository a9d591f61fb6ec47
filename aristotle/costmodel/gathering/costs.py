"""The cost terms of a kernel with atomics, for each hardware resource, both direct and gathered.

Each cost is a first estimate in nanoseconds. A platform's measured pairs give it a multiple, so that none of the
numbers here reaches an answer unchecked.
"""

from math import ceil
from typing import NamedTuple

from aristotle.costmodel.gathering.analysis import GatheringWork
from aristotle.costmodel.gathering.contention import Contention, Global, Local
from aristotle.costmodel.model.cost import Cost
from aristotle.store.records import Platform

# On an H100, atomics take turns in queues of the last cache. Each KiB of addresses has two, for alternate quarters.
_RUN_WORDS, _QUEUE_WORDS = 64, 128


class _Asked(NamedTuple):
    """By one group. `queued` is the array whose busiest addresses have the longest queue, over the whole launch."""

    updates: float
    shared_updates: float  # to a window that other groups have too
    packets: float
    wide_packets: float
    queued: Global
    shared_queue_packets: float  # of all lines in the busiest queue
    local: Local
    wide_updates: float  # the local ones of 64 bits, since only those are retried
    resident: float  # groups on a compute unit
    barriers: int


def costs(work: GatheringWork, platform: Platform, is_gathered: bool) -> list[Cost]:
    asked = _asked(work, platform, is_gathered)
    return (_cpu_costs if platform.device.kind == "cpu" else _gpu_costs)(work, asked, platform)


def _asked(work: GatheringWork, platform: Platform, is_gathered: bool) -> _Asked:
    rest, rates = work.rest, platform.rates
    line_words = work.widths.line_bytes // 4
    gathered = work.gathered if is_gathered else ()
    sent = [(array, array.flush if is_gathered else array.direct) for array in work.gathered]
    sent += [(array, array.direct) for array in work.left]
    local_bytes = sum(array.local.cells * (4 + 4 * array.is_wide) for array in gathered)
    by_items = rates.resident_items // (ceil(rest.group_items / work.widths.lanes) * work.widths.lanes)
    resident = max(1, min(rates.resident_groups, by_items, rates.resident_local_bytes // (local_bytes + 1024)))

    def queue(array: Contention, atomics: Global) -> Global:
        """Windows that are in use at one time share the load, though small ones lie in one line."""
        in_use = min(array.windows, max(1, resident * platform.device.compute_units / array.run))
        lines = max(1, in_use * min(1, array.local.cells * (1 + array.is_wide) / line_words))
        spread = Global(1, 1, in_use, lines, in_use, lines)
        return Global._make(count * rest.groups / ways for count, ways in zip(atomics, spread, strict=True))

    def shared_queue(array: Contention, atomics: Global) -> float:
        words = array.local.cells * (1 + array.is_wide)
        spacing = (array.spacing or array.local.cells) * (1 + array.is_wide)
        lines, queues = ceil(words / line_words), 1 if words <= _RUN_WORDS else max(2, words / _QUEUE_WORDS)
        others = (atomics.packets - atomics.line_packets) * (lines / queues - 1) / max(1, lines - 1)
        # As groups move on from one window to the next, both are in use.
        in_flight = rates.resident_items * platform.device.compute_units / (array.run * rest.group_items)
        in_use = min((array.windows - 1) / 2, 1.5 * in_flight)
        return (atomics.line_packets + others) * rest.groups / (1 + in_use * min(1, spacing / _QUEUE_WORDS))

    return _Asked(
        sum(atomics.updates for _, atomics in sent),
        sum(atomics.updates * (array.windows < rest.groups / 2) / array.windows**0.5 for array, atomics in sent),
        sum(atomics.packets for _, atomics in sent),
        sum(atomics.packets * array.is_wide for array, atomics in sent),
        max((queue(*pair) for pair in sent), key=lambda queued: queued.line_packets),
        max(shared_queue(*pair) for pair in sent),
        Local._make(map(sum, zip(Local(), *(array.local for array in gathered), strict=True))),
        sum(array.local.updates * array.is_wide for array in gathered),
        resident,
        2 * is_gathered,
    )


def _memory_ns(work: GatheringWork, platform: Platform) -> tuple[float, float, float]:
    """From memory and from the last cache, and the share that misses it."""
    moved, rates = work.rest.moved_bytes, platform.rates
    missing = min(1.0, max(0.0, (moved / rates.cache_bytes - 0.75) / 0.8))
    return moved * missing / rates.memory_bytes_per_ns, moved * (1 - missing) / rates.cache_bytes_per_ns, missing


def _gpu_costs(work: GatheringWork, asked: _Asked, platform: Platform) -> list[Cost]:
    rest, rates, local, units = work.rest, platform.rates, asked.local, platform.device.compute_units
    lanes = work.widths.lanes
    cycle_ns = units * lanes / rates.local_loads_per_ns
    busiest, warps = ceil(rest.groups / units), ceil(rest.group_items / lanes)
    pass_ns, issue_ns = busiest * cycle_ns, busiest * units * lanes / rates.plain_ops_per_ns
    rounds, slices = max(1, busiest / asked.resident), max(1, units / 2)
    from_memory, from_cache, missing = _memory_ns(work, platform)
    zeroing_turns = ceil(local.cells / rest.group_items)
    sent = rest.groups * cycle_ns / slices
    return [
        ("launch", "launch", 1, 1000 * rates.launch_us),
        ("launch", "barrier_start", 1, asked.barriers * rates.cache_latency_ns),
        ("dispatch", "groups", 1, rest.groups / rates.groups_per_ns),
        ("memory", "read", 1, from_memory),
        ("memory", "cached", 1, from_cache),
        ("issue", "requests", 1, issue_ns * warps * (12 + 4 * rest.loads)),
        ("issue", "operations", 1, issue_ns * warps * rest.plain_ops),
        ("issue", "special", 1, busiest * units * warps * lanes * rest.special_ops / rates.special_ops_per_ns),
        ("issue", "barrier_instructions", 1, issue_ns * warps * 12 * asked.barriers),
        ("issue", "zeroing", 1, issue_ns * 12 * local.cells / lanes),
        ("issue", "updates", 1, issue_ns * 6 * (local.updates + asked.updates) / lanes),
        ("local", "loads", 1, pass_ns * warps * rest.wavefronts),
        ("local", "cells", 1, pass_ns * 2 * local.cells / lanes),
        ("local", "passes", 1, pass_ns * 2 * local.passes),
        ("local", "counting_repeats", 1, pass_ns * local.counting_repeats / 2),
        ("local", "adding_repeats", 1, pass_ns * local.adding_repeats),
        ("local", "wide_repeats", 1, pass_ns * 8 * local.wide_repeats),
        # A lane that must retry meets the other warps of its group again.
        ("local", "retries", 1, pass_ns * local.wide_repeats**2 / max(1, asked.wide_updates) * warps),
        ("local", "wide_sums", 1, pass_ns * 8 * local.wide_sums),
        ("local", "wide_sum_retries", 1, pass_ns * 8 * asked.wide_updates**2 / lanes * bool(local.wide_sums)),
        ("local", "packets", 1, pass_ns * asked.packets),
        ("latency", "group_life", 1, rounds * rates.cache_latency_ns),
        ("latency", "cached_rounds", 1, rounds * rest.rounds * rates.cache_latency_ns),
        ("latency", "missed_rounds", 1, rounds * rest.rounds * rates.memory_latency_ns * missing),
        # No load moves ahead of an atomic, so in a loop each is waited for.
        ("latency", "cached_loads", 1, rounds * rest.loads * rates.cache_latency_ns / 2),
        ("latency", "missed_loads", 1, rounds * rest.loads * rates.memory_latency_ns * missing / 2),
        ("latency", "chains", 1, rounds * rest.plain_ops * 4 * cycle_ns),
        ("latency", "barrier_waits", 1, rounds * asked.barriers * rates.barrier_ns * 2),
        ("latency", "zeroing_waits", 1, rounds * zeroing_turns * 2 * rates.local_latency_ns),
        ("latency", "update_waits", 1, rounds * local.updates / rest.group_items * rates.local_latency_ns),
        ("latency", "wide_waits", 1, rounds * (local.wide_sums + local.wide_repeats / warps) * rates.local_latency_ns),
        ("latency", "wide_sum_waits", 1, rounds * asked.wide_updates * bool(local.wide_sums) * rates.local_latency_ns),
        ("latency", "retry_waits", 1, rounds * local.wide_repeats * rates.local_latency_ns / 4),
        ("cache", "sectors", 1, sent * warps * rest.sectors / 2),
        ("cache", "sent_packets", 1, sent * asked.packets),
        ("cache", "wide_packets", 1, sent * asked.wide_packets / 2),
        ("cache", "sent_updates", 1, sent * asked.updates / 8),
        ("line", "shared_queue", 1, cycle_ns * asked.shared_queue_packets),
        ("line", "line_packets", 1, cycle_ns * asked.queued.line_packets / 16),
        ("line", "line_updates", 1, cycle_ns * asked.queued.line_updates / 16),
        ("address", "address_packets", 1, cycle_ns * asked.queued.address_packets),
        ("address", "address_updates", 1, cycle_ns * asked.queued.address_updates / 16),
    ]


def _cpu_costs(work: GatheringWork, asked: _Asked, platform: Platform) -> list[Cost]:
    """A core runs a group's work-items in turn, and a cache line that another core has updated must travel."""
    rest, rates, local, cores = work.rest, platform.rates, asked.local, platform.device.compute_units
    busiest = ceil(rest.groups / cores)
    items, others = busiest * rest.group_items, 1 - 1 / min(cores, rest.groups)
    return [
        ("launch", "launch", 1, 1000 * rates.launch_us),
        ("memory", "read", 1, sum(_memory_ns(work, platform)[:2])),
        ("issue", "groups", 1, busiest * 20),
        ("issue", "items", 1, items / 2),
        ("issue", "loads", 1, items * rest.loads / 2),
        ("issue", "operations", 1, items * (rest.plain_ops + 8 * rest.special_ops) / 2),
        ("issue", "barriers", 1, items * asked.barriers / 2),
        ("local", "cells", 1, busiest * local.cells),
        ("local", "local_updates", 1, busiest * local.updates * 6),
        ("cache", "global_updates", 1, busiest * asked.updates * 6),
        ("line", "shared_updates", 1, busiest * asked.shared_updates * others * 10),
        (
            "line",
            "shared_packets",
            1,
            busiest * asked.packets * asked.shared_updates / max(asked.updates, 1e-9) * others * 2,
        ),
        ("line", "line_updates", 1, asked.queued.line_updates * others * 5),
    ]
