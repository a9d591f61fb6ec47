"""What each part of each variant would cost a GPU alone, at its probed rates."""

from typing import Any, NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.rules import Rules
from aristotle.costmodel.occupancy.architectures import architecture_of
from aristotle.costmodel.variants.columns import TuningColumns
from aristotle.costmodel.variants.counting import VariantCounts
from aristotle.costmodel.variants.layout import group_layout, resident_groups
from aristotle.costmodel.variants.outline import KernelOutline
from aristotle.costmodel.variants.registers import needed_registers, register_limit
from aristotle.store.records import Platform

_FIRST_OVERLAP = 4.0
_SCATTER = 1.5  # standard deviations


class VariantCosts(NamedTuple):
    names: tuple[str, ...]
    ns: Floats  # by variant and cost
    first_rules: Rules  # with physical multiples, before any variant is measured
    facts: dict[str, Any]  # what the costs were worked out from, beside the counts


def variant_costs(
    outline: KernelOutline, columns: TuningColumns, c: VariantCounts, registers: Any, platform: Platform
) -> VariantCosts:
    rates, units = platform.rates, platform.device.compute_units
    layout = group_layout(outline, columns)
    wave_items, sector_bytes, line_bytes, _ = columns.widths
    warps = -(-columns.items // wave_items)
    arch = architecture_of(platform)
    fitting = np.maximum(1, resident_groups(arch, columns.items, registers, c.local_bytes))
    working = np.maximum(1, layout.interior * outline.active)
    # Among spare groups, the working ones land on the units by chance, until those are full.
    is_scattered = ~columns.is_free & (columns.count > 1)
    luckless = np.minimum(fitting, working / units + _SCATTER * np.sqrt(working / units))
    busiest = np.maximum(np.ceil(working / units), is_scattered * luckless)
    resident = np.minimum(fitting, busiest)
    # A last, partly filled round takes less than a full one but more than its share.
    rounds = (busiest / resident + np.ceil(busiest / resident)) / 2
    has_interior = layout.interior > 0
    border = layout.border_share

    def mixed(interior: Any) -> Any:
        """Border patches cost their share of what the kernel as given does."""
        return interior * has_interior + border * interior[0]

    lanes = busiest * warps * wave_items * units
    multiply_add = lanes / rates.plain_ops_per_ns
    wavefront, instruction = lanes / rates.local_loads_per_ns, multiply_add / arch.issued_per_float
    is_double = outline.scalar == "double"
    double = lanes / (rates.double_ops_per_ns or rates.plain_ops_per_ns) * is_double
    slow = double if is_double else multiply_add * (arch.issued_per_float > 1)
    global_wavefronts, local_wavefronts = (
        np.minimum(asked, np.maximum(requests, asked / arch.request_wavefronts))
        for requests, asked in ((c.loads, c.load_wavefronts), (c.local_loads, c.local_wavefronts))
    )
    special = lanes / rates.special_ops_per_ns
    sector = working * sector_bytes / rates.cache_bytes_per_ns
    missed = np.clip(((c.read_bytes + c.written_bytes) / rates.cache_bytes - 0.75) / 0.8, 0, 1)
    byte = missed / rates.memory_bytes_per_ns
    nearest_bytes = np.maximum(1.15 * rates.resident_local_bytes - resident * c.local_bytes, 16384)
    crowding = np.clip(resident * c.live_lines * line_bytes / nearest_bytes - 0.5, 0, 1)
    refetched = crowding * np.maximum(0, warps * c.load_sectors - c.fetched_sectors)
    fetched_bytes = working * c.fetched_sectors * sector_bytes
    far = missed * np.minimum(1, c.read_bytes / np.maximum(1, fetched_bytes)) ** 0.5
    wait = rates.cache_latency_ns + far * (rates.memory_latency_ns - rates.cache_latency_ns)
    step = rates.local_latency_ns / 7  # one dependent instruction
    # The share of a warp's waits in which some load misses L1.
    waits = np.maximum(1, c.loop_rounds + c.straight_rounds)
    missing = np.minimum(1, (c.fetched_lines + refetched) / waits) ** 0.5
    spilled = np.maximum(0, needed_registers(c, columns) - register_limit(columns)) * (1 + c.iterations)
    operations = c.plain_ops + c.border_ops + 4 * c.special_ops
    requests = c.loads + c.stores + c.local_loads
    wavefronts = global_wavefronts + local_wavefronts + c.scattered_lines
    tuned, spare = columns.is_tuned, layout.launched - layout.interior - layout.border_groups

    life = {
        "group_life": (0.5, rates.cache_latency_ns + 0 * wait),
        "group_warps": (5, step * warps),
        "straight_rounds": (0.6, wait * np.minimum(c.straight_rounds, 1)),
        "later_rounds": (0.4, wait * missing * np.maximum(0, c.straight_rounds - 1)),
        "loop_rounds": (0.6, wait * missing * c.loop_rounds),
        "hit_rounds": (0.5, rates.nearest_latency_ns * waits),
        "store_waits": (0.3, rates.cache_latency_ns * c.store_waits),
        "looped_stores": (0.5, rates.nearest_latency_ns * c.looped_stores),
        "first_fill": (1, wait * (c.fills > 0)),
        "later_fills": (0.4, wait * np.maximum(0, c.fills - 1)),
        "barrier_waits": (2, rates.barrier_ns * c.fills),
        "chains": (0.3, step * operations * (1 + is_double) / columns.count),
        "own_operations": (0.25, step * operations * (1 + is_double)),
        "own_requests": (1, step * requests),
        "own_wavefronts": (0.2, step * (wavefronts + c.store_lines)),
        "own_fills": (3, step * c.fill_turns),
    }
    # The original code waits as long as it did, but with the variant's occupancy.
    crowded_out = np.maximum(1, (fitting * warps)[0] / (fitting * warps))
    given_life = sum(multiple * ns[0] for multiple, ns in life.values())
    given_work = (wavefront * wavefronts + instruction * operations)[0] / (busiest * warps)[0] * warps
    serial = columns.is_free * (layout.border_groups > 0) * columns.count
    # Only `count` times fewer warps wait for the same spare groups to come and go.
    spare_rounds = spare / units / fitting
    table: list[tuple[str, str, float, Any]] = [
        ("launch", "launch", 1.1, rates.launch_us * 1000 + 0 * wait),
        ("launch", "border_tail", 0.3, serial * given_life),
        ("launch", "border_tail_work", 0.3, serial * given_work),
        ("launch", "drop_in_tail", 0.2, ~columns.is_free * (border > 0) * given_life),
        ("dispatch", "groups", 1, layout.launched / rates.groups_per_ns),
        ("tail", "serial_life", 1, serial * given_life),
        ("tail", "serial_work", 1, serial * given_work * np.ceil(layout.border_groups / units)),
        ("load_store", "global_wavefronts", 1, mixed(wavefront * global_wavefronts)),
        ("load_store", "unshared_wavefronts", 0.5, mixed(wavefront * c.unshared_wavefronts)),
        ("load_store", "scattered_lines", 0.75, mixed(wavefront * c.scattered_lines)),
        ("load_store", "local_wavefronts", 1, mixed(wavefront * local_wavefronts)),
        ("load_store", "stored_lines", 2, mixed(wavefront * c.store_lines)),
        ("load_store", "fetched_data", 0.12, mixed(wavefront * c.fetched_sectors / warps)),
        ("load_store", "fill_turns", 2, mixed(wavefront * c.fill_turns)),
        ("load_store", "fill_lines", 0.5, mixed(wavefront * c.fill_lines)),
        ("load_store", "edge_wavefronts", 1, wavefront * layout.edge_share * c.edge_wavefronts),
        ("load_store", "spills", 2, mixed(wavefront * spilled)),
        ("constant", "constant_loads", 0.5, mixed(wavefront * c.constant_loads)),
        ("constant", "constant_replays", 2, mixed(wavefront * c.constant_replays)),
        ("issue", "start", 15, mixed(instruction)),
        ("issue", "tests", 30, instruction * tuned),
        ("issue", "spare_tests", 30, spare * warps * wave_items / rates.plain_ops_per_ns),
        ("issue", "plain", 1.05, mixed(instruction * c.plain_ops)),
        ("issue", "special", 5, mixed(instruction * c.special_ops)),
        ("issue", "border_ops", 1, mixed(instruction * c.border_ops)),
        ("issue", "edge_requests", 4, instruction * layout.edge_share * c.edge_loads),
        ("issue", "global_requests", 1.2, mixed(instruction * (c.loads + c.stores))),
        ("issue", "constant_requests", 0.7, mixed(instruction * c.constant_loads)),
        ("issue", "addresses", 2, mixed(instruction * c.addresses)),
        ("issue", "local_requests", 1, mixed(instruction * c.local_loads)),
        ("issue", "copies", 6, mixed(instruction * c.fill_turns)),
        ("issue", "barriers", 15, mixed(instruction * c.fills)),
        ("issue", "conversions", 1.4, mixed(instruction * c.conversions)),
        ("issue", "iterations", 3, mixed(instruction * c.iterations)),
        ("issue", "runtime_loops", 15, mixed(instruction * c.runtime_loops)),
        ("arithmetic", "doubles", 1, mixed(slow * c.plain_ops)),
        ("arithmetic", "double_special", 8, mixed(double * c.special_ops)),
        ("arithmetic", "special_units", 1, mixed(special * c.special_ops)),
        ("arithmetic", "converting_units", 0.4, mixed(special * c.conversions * (outline.scalar != "uint"))),
        ("cache", "fetched_sectors", 0.8, mixed(sector * c.fetched_sectors)),
        ("cache", "fetched_lines", 0.5, mixed(sector * c.fetched_lines)),
        ("cache", "refetched_sectors", 0.7, mixed(sector * refetched)),
        ("cache", "stored_sectors", 0.5, mixed(sector * warps * c.store_sectors)),
        ("cache", "stored_requests", 3, mixed(sector * warps * c.store_lines)),
        ("cache", "partial_sectors", 0.5, mixed(sector * warps * c.partial_sectors)),
        ("cache", "written_lines", 1, mixed(sector * c.written_lines)),
        ("memory", "read", 1, byte * c.read_bytes),
        ("memory", "written", 0.95, byte * c.written_bytes),
        ("memory", "short_reads", 0.05, byte * c.short_read_bytes),
        ("memory", "short_writes", 0.05, byte * c.short_written_bytes),
        ("memory", "reread", 0.02, byte * np.maximum(0, mixed(fetched_bytes) - c.read_bytes)),
        *(
            ("latency", name, multiple, rounds * ns * has_interior + border * crowded_out * rounds[0] * ns[0])
            for name, (multiple, ns) in life.items()
        ),
        ("latency", "spare_life", 1.5, spare_rounds * rates.cache_latency_ns),
        ("latency", "spare_warps", 5, spare_rounds * step * warps),
        ("latency", "queued_wavefronts", 0.25, mixed(wavefront * wavefronts)),
        ("latency", "queued_operations", 0.25, mixed(instruction * operations)),
        ("latency", "queued_bytes", 0.3, byte * (c.read_bytes + c.written_bytes)),
        ("latency", "queued_sectors", 0.2, mixed(sector * (c.fetched_sectors + warps * c.store_sectors))),
    ]
    used, names, multiples, costs = zip(*table, strict=True)
    members = np.array([[resource == name for name in dict.fromkeys(used)] for resource in used], dtype=float)
    facts = {
        "registers": registers,
        "spilled": spilled,
        "resident_warps": resident * warps,
        "resident_groups": resident,
        "rounds": busiest / resident,
        "working_groups": working,
        "border_share": border,
        "edge_share": layout.edge_share,
        "missed": missed,
        "crowding": crowding,
        "missing": missing,
    }
    return VariantCosts(
        names, np.column_stack(costs), Rules(np.array(multiples), np.array(_FIRST_OVERLAP), members), facts
    )
