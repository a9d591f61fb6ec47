"""Counts turned into time: what each part of a variant would cost alone, at the platform's probed rates."""

from math import ceil
from typing import NamedTuple

from aristotle.counts.demand import Demand
from aristotle.counts.requests import LINE_BYTES, SECTOR_BYTES
from aristotle.counts.traffic import Traffic
from aristotle.database.records import Platform
from aristotle.plan.banks import WARP

# A cost's resource, its name, the multiple of the probed time that it is first taken to be, and that time.
Cost = tuple[str, str, float, float]

_REGISTERS_PER_ITEM = 32  # what full occupancy leaves each work-item
_SPARE_REGISTERS = 16  # what a fill can hold within those
_LOCAL_OVERHEAD_BYTES = 1024


class Occupancy(NamedTuple):
    groups: int  # on a compute unit at once
    share: float  # of the work-items that a unit can hold
    rounds: float  # of resident groups, on the busiest unit
    busiest_groups: int


def occupancy(demand: Demand, traffic: Traffic, platform: Platform) -> Occupancy:
    rates = platform.rates
    items = -(-traffic.group_items // WARP) * WARP
    registers = _REGISTERS_PER_ITEM + max(0, ceil((demand.held_words - _SPARE_REGISTERS) / 8) * 8)
    limit = min(rates.resident_groups, rates.resident_items * _REGISTERS_PER_ITEM // registers // items)
    if demand.local_bytes:
        limit = min(
            limit, int(rates.resident_local_bytes * 1.08 / (demand.local_bytes + _LOCAL_OVERHEAD_BYTES))
        )
    busiest = -(-traffic.groups // platform.device.compute_units)
    groups = max(1, min(limit, busiest))
    rounds = busiest / groups
    # A last, partly filled round takes less than a full one but more than its share.
    return Occupancy(groups, groups * items / rates.resident_items, (rounds + ceil(rounds)) / 2, busiest)


def miss_share(traffic: Traffic, platform: Platform) -> float:
    """Of the arrays' bytes, the share that a repeated launch does not find in the last cache."""
    size = (traffic.read_bytes + traffic.written_bytes) / platform.rates.cache_bytes
    return min(1.0, max(0.0, (size - 0.75) / 0.8))


def costs(demand: Demand, traffic: Traffic, platform: Platform) -> list[Cost]:
    """In nanoseconds for the whole launch."""
    return (_cpu_costs if platform.device.kind == "cpu" else _gpu_costs)(demand, traffic, platform)


def _gpu_costs(d: Demand, traffic: Traffic, platform: Platform) -> list[Cost]:
    rates, units = platform.rates, platform.device.compute_units
    resident = occupancy(d, traffic, platform)
    warps = -(-traffic.group_items // WARP)
    # What one instruction in every warp costs the busiest unit.
    lanes = resident.busiest_groups * warps * WARP * units
    wavefront, instruction = lanes / rates.local_loads_per_ns, lanes / rates.plain_ops_per_ns
    double = lanes / rates.double_ops_per_ns if traffic.doubles and rates.double_ops_per_ns else 0
    special = lanes / rates.special_ops_per_ns
    sector = traffic.groups * SECTOR_BYTES / rates.cache_bytes_per_ns
    missed = miss_share(traffic, platform)
    byte = missed / rates.memory_bytes_per_ns
    nearest_bytes = max(1.15 * rates.resident_local_bytes - resident.groups * d.local_bytes, 16384)
    crowding = min(1.0, max(0.0, resident.groups * d.live_lines * LINE_BYTES / nearest_bytes - 0.5))
    refetched = crowding * max(0.0, warps * d.load_sectors - d.fetched_sectors - d.shared_sectors)
    first_touch = min(1.0, traffic.read_bytes / max(1.0, traffic.groups * d.fetched_sectors * SECTOR_BYTES))
    far = missed * first_touch**0.5
    wait = resident.rounds * (
        rates.cache_latency_ns + far * (rates.memory_latency_ns - rates.cache_latency_ns)
    )
    step = resident.rounds * rates.local_latency_ns / 7  # one dependent instruction
    reread = max(0.0, traffic.largest_reread_bytes / rates.cache_bytes - 0.6)
    reread_bytes = (
        min(1.0, reread) * traffic.largest_reread_bytes * (min(traffic.rereads, resident.rounds) - 1)
    )
    wavefronts = d.load_wavefronts + d.local_wavefronts
    operations = d.plain_ops + d.index_ops + d.guard_ops + 4 * d.special_ops
    scatter = max(0.0, 4 * d.fetched_lines / max(1.0, d.fetched_sectors) - 1)
    return [
        ("launch", "launch", 1, rates.launch_us * 1000),
        ("dispatch", "groups", 1, traffic.groups / rates.groups_per_ns),
        ("load_store", "global_wavefronts", 1, wavefront * d.load_wavefronts),
        ("load_store", "scattered_lines", 1, wavefront * d.scattered_lines),
        ("load_store", "lines", 0.05, wavefront * d.load_lines),
        ("load_store", "local_wavefronts", 1, wavefront * d.local_wavefronts),
        ("load_store", "stored_lines", 1, wavefront * d.store_lines),
        ("load_store", "fetched_lines", 1, wavefront * d.fetched_lines / warps),
        ("load_store", "fetched_data", 0.2, wavefront * d.fetched_sectors / warps),
        ("load_store", "barriers", 0.5, wavefront * d.barriers),
        ("load_store", "constant_replays", 0.05, wavefront * d.constant_replays),
        ("issue", "start", 20, instruction),
        ("issue", "plain", 1, instruction * d.plain_ops),
        ("issue", "special", 5, instruction * d.special_ops),
        ("issue", "index", 1.5, instruction * d.index_ops),
        ("issue", "guards", 1.5, instruction * d.guard_ops),
        ("issue", "global_requests", 1.5, instruction * (d.loads + d.stores)),
        ("issue", "addresses", 1, instruction * d.addressed_loads),
        ("issue", "local_requests", 1, instruction * d.local_accesses),
        ("issue", "conversions", 1, instruction * d.conversions),
        ("issue", "iterations", 1.5, instruction * (d.runtime_iterations + d.iterations / 4)),
        ("issue", "copies", 2, instruction * (d.copy_turns + 2 * d.barriers)),
        ("arithmetic", "doubles", 1, double * d.plain_ops),
        ("arithmetic", "double_special", 10, double * d.special_ops),
        ("arithmetic", "special_units", 1, special * d.special_ops),
        ("arithmetic", "converting_units", 0.5, special * d.conversions),
        ("cache", "fetched_sectors", 1, sector * d.fetched_sectors),
        ("cache", "fetched_requests", 1, sector * d.fetched_lines),
        ("cache", "refetched_sectors", 0.5, sector * refetched),
        ("cache", "stored_sectors", 1.5, sector * warps * d.store_sectors),
        ("cache", "stored_requests", 1, sector * warps * d.store_lines),
        ("cache", "written_lines", 1, sector * d.written_lines),
        ("cache", "partial_sectors", 1, sector * warps * d.partial_store_sectors),
        ("memory", "read", 1, byte * traffic.read_bytes),
        ("memory", "written", 1, byte * traffic.written_bytes),
        ("memory", "scattered", 0.1, byte * traffic.read_bytes * scatter),
        ("memory", "reread", 0.5, byte * reread_bytes),
        ("latency", "group_life", 1.5, resident.rounds * rates.cache_latency_ns),
        ("latency", "group_warps", 2, step * warps),
        ("latency", "straight_rounds", 1, wait * d.straight_rounds),
        ("latency", "fixed_loop_rounds", 1, wait * d.fixed_loop_rounds),
        ("latency", "runtime_loop_rounds", 1, wait * d.runtime_loop_rounds),
        ("latency", "fenced_rounds", 1, wait * d.fenced_rounds),
        ("latency", "fill_rounds", 1, wait * d.fill_rounds),
        ("latency", "pipelined_rounds", 0.5, wait * d.pipelined_rounds),
        ("latency", "hit_rounds", 1, resident.rounds * rates.nearest_latency_ns * d.hit_rounds),
        ("latency", "barrier_waits", 1, resident.rounds * rates.barrier_ns * d.barriers),
        ("latency", "chains", 0.5, step * operations * (1 + traffic.doubles)),
        ("latency", "own_requests", 2, step * (d.loads + d.stores)),
        ("latency", "own_local_requests", 1, step * d.local_accesses),
        ("latency", "own_wavefronts", 0.3, step * (d.load_wavefronts + d.store_lines)),
        ("latency", "special_chains", 3, step * d.special_ops * (1 + 2 * traffic.doubles)),
        ("latency", "queued_wavefronts", 0.2, wavefront * wavefronts),
        ("latency", "queued_operations", 0.2, instruction * operations),
        ("latency", "group_wavefronts", 0.3, wavefront * wavefronts / resident.groups),
        ("latency", "queued_bytes", 0.2, byte * (traffic.read_bytes + traffic.written_bytes)),
        ("latency", "queued_sectors", 0.2, sector * (d.fetched_sectors + warps * d.store_sectors)),
    ]  # fmt: skip


def _cpu_costs(d: Demand, traffic: Traffic, platform: Platform) -> list[Cost]:
    """A core runs a group's work-items one after another, as vectors where they have no loop of their own."""
    rates, units = platform.rates, platform.device.compute_units
    groups = -(-traffic.groups // units)
    tick = groups * rates.nearest_latency_ns / 8  # about one cycle in every group of the busiest core
    item = tick * traffic.group_items
    accesses = d.loads + d.stores + d.local_accesses
    looped = min(1.0, d.looped_accesses / max(1.0, accesses))
    scattered = max(0.0, min(d.load_sectors / 4 - d.loads, d.loads))
    byte = miss_share(traffic, platform) / rates.memory_bytes_per_ns
    return [
        ("launch", "launch", 10, rates.launch_us * 1000),
        ("issue", "groups", 50, tick),
        ("issue", "items", 1, item),
        ("issue", "looped_operations", 2, item * d.plain_ops * looped),
        ("issue", "straight_operations", 0.5, item * d.plain_ops * (1 - looped)),
        ("issue", "special", 20, item * d.special_ops),
        ("issue", "index", 0.5, item * d.index_ops),
        ("issue", "guards", 0.5, item * d.guard_ops),
        ("issue", "conversions", 0.5, item * d.conversions),
        ("issue", "iterations", 1, item * (d.iterations + d.runtime_iterations)),
        ("issue", "barriers", 2, item * d.barriers),
        ("issue", "copy_turns", 0.5, item * d.copy_turns),
        ("issue", "copied_cells", 0.3, tick * d.copied_cells),
        ("issue", "global_loads", 0.5, item * d.loads),
        ("issue", "scattered_loads", 0.5, item * scattered),
        ("issue", "local_accesses", 0.5, item * d.local_accesses),
        ("issue", "stores", 1, item * d.stores),
        ("cache", "scattered_stores", 0.5, item * d.store_lines),
        ("cache", "striding_loads", 1, item * d.striding_loads),
        ("cache", "set_striding_loads", 4, item * d.set_striding_loads),
        ("cache", "fetched_sectors", 2, tick * d.fetched_sectors),
        ("cache", "fetched_runs", 10, tick * d.fetched_runs),
        ("memory", "read", 1, byte * traffic.read_bytes),
        ("memory", "written", 1, byte * traffic.written_bytes),
    ]
