"""What each part of a variant would cost a GPU alone, at its probed rates."""

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.traffic import Traffic
from aristotle.costmodel.model.capacity import (
    busy_share,
    miss_share,
    occupancy,
    scratch_memory_bytes,
    spilled_memory_bytes,
    working_groups,
)
from aristotle.costmodel.model.cost import Cost
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.store.records import Platform

_INDEPENDENT_WORDS = 160


def gpu_costs(d: Demand, traffic: Traffic, platform: Platform) -> list[Cost]:
    rates, units = platform.rates, platform.device.compute_units
    resident = occupancy(d, traffic, platform)
    wave_items, sector_bytes, line_bytes, _ = widths = widths_of(platform.device)
    warps, line_sectors = widths.waves(traffic.group_items), line_bytes / sector_bytes
    # What one instruction in every warp costs the busiest unit.
    lanes = resident.busiest_groups * warps * wave_items * units * busy_share(d, traffic, resident.busiest_groups)
    arch, multiply_add = architecture_of(platform), lanes / rates.plain_ops_per_ns
    wavefront, instruction = lanes / rates.local_loads_per_ns, multiply_add / arch.issued_per_float
    double = lanes / rates.double_ops_per_ns if traffic.doubles and rates.double_ops_per_ns else 0
    # Where floats are slower than the issue of instructions, they have units of their own, as doubles do.
    slow = double or multiply_add * (arch.issued_per_float > 1)
    global_wavefronts, local_wavefronts = (
        min(asked, max(requests, asked / arch.request_wavefronts))
        for requests, asked in ((d.loads, d.load_wavefronts), (d.local_accesses, d.local_wavefronts))
    )
    special = lanes / rates.special_ops_per_ns
    sector = working_groups(d, traffic) * sector_bytes / rates.cache_bytes_per_ns
    missed = miss_share(traffic, platform)
    byte = missed / rates.memory_bytes_per_ns
    scratch = scratch_memory_bytes(d, traffic, resident, platform) / rates.memory_bytes_per_ns
    # L1 is what local memory leaves of one array. Once resident groups fill half of it, loads start to miss again.
    nearest_bytes = max(1.15 * rates.resident_local_bytes - resident.groups * d.local_bytes, 16384)
    crowding = min(1.0, max(0.0, resident.groups * d.live_lines * line_bytes / nearest_bytes - 0.5))
    held = (resident.groups * d.live_lines + d.column_lines) * line_bytes / nearest_bytes
    evicted = min(1.0, max(0.0, (held - 0.6) / 0.3))  # a column that is walked again is kept whole or not at all
    refetched = crowding * max(0.0, warps * d.load_sectors - d.fetched_sectors - d.shared_sectors)
    # A round waits for memory, not L2, if any of its sectors is the first touch of one that L2 does not hold.
    first_touch = min(1.0, traffic.read_bytes / max(1.0, traffic.groups * d.fetched_sectors * sector_bytes))
    far = missed * first_touch**0.5
    wait = resident.rounds * (rates.cache_latency_ns + far * (rates.memory_latency_ns - rates.cache_latency_ns))
    step = resident.rounds * rates.local_latency_ns / 7  # one dependent instruction
    # An array that far-apart groups share is fetched in every round, once it takes most of L2.
    reread = max(0.0, traffic.largest_reread_bytes / rates.cache_bytes - 0.6)
    reread_bytes = min(1.0, reread) * traffic.largest_reread_bytes * (min(traffic.rereads, resident.rounds) - 1)
    wavefronts = global_wavefronts + local_wavefronts
    operations = d.plain_ops + d.index_ops + d.guard_ops + 4 * d.special_ops
    # 0 when whole lines are used, 3 when one of each one's four sectors is.
    scatter = max(0.0, line_sectors * d.fetched_lines / max(1.0, d.fetched_sectors) - 1)
    store_scatter = max(0.0, line_sectors * d.written_lines / max(1.0, d.written_sectors) - 1)
    # Code that keeps many loads has many independent sums, so a warp seldom waits for its own last instruction.
    independent = min(1.0, d.kept_words / _INDEPENDENT_WORDS)
    chain = step * (1 - independent)
    return [
        ("launch", "launch", 1, rates.launch_us * 1000),
        ("dispatch", "groups", 1, traffic.groups / rates.groups_per_ns),
        ("load_store", "global_wavefronts", 1, wavefront * global_wavefronts),
        ("load_store", "scattered_lines", 1, wavefront * d.scattered_lines),
        ("load_store", "lines", 0.05, wavefront * d.load_lines),
        ("load_store", "local_wavefronts", 1, wavefront * local_wavefronts),
        ("load_store", "stored_lines", 1, wavefront * d.store_lines),
        ("load_store", "fetched_lines", 1, wavefront * d.fetched_lines / warps),
        ("load_store", "fetched_data", 0.2, wavefront * d.fetched_sectors / warps),
        ("load_store", "barriers", 0.5, wavefront * d.barriers),
        ("load_store", "constant_replays", 0.05, wavefront * d.constant_replays),
        ("load_store", "constant_passes", 1.8, wavefront * d.constant_passes),
        ("load_store", "constant_pairs", 1.8, wavefront * d.constant_pairs),
        ("load_store", "constant_loads", 0.8, wavefront * d.constant_loads),
        ("load_store", "constant_misses", 22, wavefront * d.constant_misses),
        ("issue", "start", 20, instruction),
        ("issue", "plain", 1, instruction * d.plain_ops),
        ("issue", "special", 5, instruction * d.special_ops),
        ("issue", "index", 1.5, instruction * d.index_ops),
        ("issue", "guards", 1.5, instruction * d.guard_ops),
        ("issue", "global_requests", 1.5, instruction * (d.loads + d.stores)),
        ("issue", "addresses", 1, instruction * d.addresses),
        ("issue", "local_addresses", 1, instruction * d.local_addresses),
        ("issue", "fill_index", 1, instruction * d.fill_index_ops),
        ("issue", "fill_addresses", 1, instruction * d.copy_turns * traffic.has_runtime_sizes),
        ("issue", "tiles", 5, instruction * d.tiles),
        ("issue", "run_time_start", 5, instruction * traffic.has_runtime_sizes),
        ("issue", "bounds_check", 5, instruction * traffic.is_guarded),
        ("issue", "fill_limits", 5, instruction * d.tiles * traffic.checks_bounds),
        ("issue", "barrier_instructions", 2, instruction * d.barriers),
        ("issue", "local_requests", 1, instruction * d.local_accesses),
        ("issue", "conversions", 1, instruction * (d.conversions + d.narrow_conversions + d.unpackings)),
        ("issue", "iterations", 0.3, instruction * d.iterations),
        ("issue", "run_time_iterations", 1.5, instruction * d.runtime_iterations),
        ("issue", "run_time_loops", 10, instruction * d.runtime_loops),
        ("issue", "double_instructions", 0.5, instruction * (d.plain_ops + 8 * d.special_ops) * traffic.doubles),
        ("issue", "copies", 2, instruction * d.copy_turns),
        ("arithmetic", "integer_units", 2, instruction * d.plain_ops * traffic.integers),
        ("arithmetic", "doubles", 1, slow * d.plain_ops),
        ("arithmetic", "double_special", 10, double * d.special_ops),
        ("arithmetic", "special_units", 1, special * d.special_ops),
        ("arithmetic", "converting_units", 0.5, special * d.conversions),
        ("arithmetic", "narrow_conversions", 0.5, special * d.narrow_conversions),
        ("arithmetic", "double_conversions", 1, special * d.double_conversions),
        ("cache", "fetched_sectors", 1, sector * d.fetched_sectors),
        ("cache", "fetched_requests", 1, sector * d.fetched_lines),
        ("cache", "refetched_sectors", 0.5, sector * refetched),
        ("cache", "refetched_singly", 0.5, sector * refetched / max(1.0, d.straight_words)),
        ("cache", "stored_sectors", 1.5, sector * warps * d.store_sectors),
        ("cache", "stored_requests", 1, sector * warps * d.store_lines),
        ("cache", "partial_requests", 1, sector * warps * d.partial_store_lines * (d.store_spacing > sector_bytes / 2)),
        ("cache", "partial_misses", 0.5, sector * warps * d.partial_store_sectors * missed),
        ("cache", "written_lines", 1, sector * d.written_lines),
        ("cache", "partial_sectors", 1, sector * warps * d.partial_store_sectors),
        ("memory", "read", 1, byte * traffic.read_bytes),
        ("memory", "scratch", 1, scratch),
        ("memory", "spills", 2, spilled_memory_bytes(d, traffic, resident, platform) / rates.memory_bytes_per_ns),
        ("memory", "second_pass", 0.5, byte * traffic.second_pass_bytes),
        ("memory", "written", 1, byte * traffic.written_bytes),
        ("memory", "scattered", 0.1, byte * traffic.read_bytes * scatter),
        ("memory", "scattered_stores", 0.1, byte * traffic.written_bytes * store_scatter),
        ("memory", "reread", 0.5, byte * reread_bytes),
        ("latency", "group_life", 1.5, resident.rounds * rates.cache_latency_ns),
        ("latency", "group_warps", 2, step * warps),
        ("latency", "straight_rounds", 1, wait * d.straight_rounds),
        ("latency", "fixed_loop_rounds", 1, wait * d.fixed_loop_rounds),
        ("latency", "runtime_loop_rounds", 1, wait * d.runtime_loop_rounds),
        ("latency", "scratch_rounds", 1, wait * d.scratch_rounds),
        ("latency", "evicted_rounds", 1, resident.rounds * rates.cache_latency_ns * evicted * d.revisiting_rounds),
        ("latency", "fenced_rounds", 1, wait * d.fenced_rounds),
        ("latency", "fill_rounds", 1, wait * d.fill_rounds),
        ("latency", "pipelined_rounds", 0.5, wait * d.pipelined_rounds),
        ("latency", "hit_rounds", 1, resident.rounds * rates.nearest_latency_ns * d.hit_rounds),
        ("latency", "barrier_waits", 1, resident.rounds * rates.barrier_ns * d.barriers),
        ("latency", "chains", 0.5, chain * operations * (1 + traffic.doubles)),
        ("latency", "own_requests", 2, chain * (d.loads - d.scratch_requests + d.stores)),
        ("latency", "own_scratch_requests", 0.5, chain * d.scratch_requests),
        ("latency", "lone_scratch_requests", 2, chain * d.lone_scratch_requests),
        ("latency", "own_local_requests", 1, chain * d.local_accesses),
        ("latency", "independent_instructions", 0.2, step * independent * (operations + d.loads + d.local_accesses)),
        ("latency", "own_wavefronts", 0.3, chain * (d.load_wavefronts + d.store_lines)),
        ("latency", "special_chains", 3, step * d.special_ops * (1 + 2 * traffic.doubles)),
        ("latency", "limit_chains", 5, step * bool(d.tiles) * traffic.checks_bounds),
        ("latency", "first_miss", 0.3, wait * (d.fetched_sectors > 0)),
        ("latency", "group_drain", 0.1, wait * warps / 8 * bool(d.barriers)),
        ("latency", "first_barrier", 0.3, resident.rounds * rates.nearest_latency_ns * 4 * bool(d.barriers)),
        ("latency", "group_operations", 0.3, instruction * operations / resident.groups),
        ("latency", "crowded_rounds", 0.3, resident.rounds * rates.cache_latency_ns * crowding * d.hit_rounds),
        ("latency", "queued_wavefronts", 0.2, wavefront * wavefronts),
        ("latency", "queued_operations", 0.2, instruction * operations),
        ("latency", "group_wavefronts", 0.3, wavefront * wavefronts / resident.groups),
        ("latency", "queued_bytes", 0.2, byte * (traffic.read_bytes + traffic.written_bytes)),
        ("latency", "queued_sectors", 0.2, sector * (d.fetched_sectors + warps * d.store_sectors)),
    ]  # fmt: skip
