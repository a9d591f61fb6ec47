"""What each part of a variant would cost a CPU alone, at its probed rates."""

from math import ceil

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.traffic import Traffic
from aristotle.costmodel.model.capacity import busy_share, miss_share, working_groups
from aristotle.costmodel.model.cost import Cost
from aristotle.store.records import Platform


def cpu_costs(d: Demand, traffic: Traffic, platform: Platform) -> list[Cost]:
    """A core runs a group's work-items one after another, as vectors where they have no loop of their own."""
    rates, units = platform.rates, platform.device.compute_units
    groups = ceil(working_groups(d, traffic) / units)
    tick = groups * rates.nearest_latency_ns / 8  # about one cycle in every group of the busiest core
    item = tick * traffic.group_items
    busy = busy_share(d, traffic, groups)
    accesses = d.loads + d.stores + d.local_accesses
    looped = min(1.0, d.looped_accesses / max(1.0, accesses))
    scattered = max(0.0, min(d.load_sectors / 4 - d.loads, d.loads))
    byte = miss_share(traffic, platform) / rates.memory_bytes_per_ns
    reads = d.loads + d.local_load_bytes / 4
    work = {
        "sums": (2, min(d.plain_ops, reads) * (not traffic.integers)),
        "operations": (2, max(0.0, d.plain_ops - reads)),
        "special": (10, d.special_ops),
        "index": (0.3, d.index_ops + d.addresses),
        "guards": (0.5, d.guard_ops),
        "conversions": (0.5, d.conversions + d.narrow_conversions + d.double_conversions + d.unpackings),
        "global_loads": (0.5, d.loads),
        "global_bytes": (0.03, d.load_bytes),
        "scattered_loads": (0.3, scattered),
        "local_loads": (0.5, d.local_load_bytes / 4),
        "stores": (0.5, d.stores),
    }
    # A barrier changes how the runtime compiles the whole kernel, so each style has its own multiples.
    shares = {"looped": looped, "straight": 1 - looped}
    by_style = [
        (
            "issue",
            f"{style}_{name}_{where}",
            multiple * (1 if style == "looped" else 0.4),
            item * busy * count * share * applies,
        )
        for where, applies in (("unsynchronised", not d.barriers), ("synchronised", bool(d.barriers)))
        for style, share in shares.items()
        for name, (multiple, count) in work.items()
    ]
    return [
        ("launch", "launch", 20, rates.launch_us * 1000),
        ("issue", "groups", 20, tick),
        ("issue", "items", 1, item),
        ("issue", "narrow_rows", 4, item / min(traffic.group_width, 16)),
        ("issue", "bounds_check", 1, item * traffic.is_guarded),
        ("issue", "iterations", 0.5, item * (d.iterations + d.runtime_iterations) * (not d.barriers)),
        ("issue", "synchronised_iterations", 1, item * (d.iterations + d.runtime_iterations) * bool(d.barriers)),
        ("issue", "first_barrier", 2, item * bool(d.barriers)),
        ("issue", "barriers", 2, item * d.barriers),
        ("issue", "copied_cells", 1, tick * d.copied_cells),
        ("issue", "copy_index", 0.5, item * d.fill_index_ops),
        *by_style,
        ("cache", "scattered_stores", 0.2, item * d.store_lines),
        ("cache", "striding_loads", 0.3, item * d.striding_loads),
        ("cache", "set_striding_loads", 1, item * d.set_striding_loads),
        ("cache", "fetched_sectors", 1, tick * d.fetched_sectors),
        ("cache", "fetched_runs", 10, tick * d.fetched_runs),
        ("memory", "read", 0.5, byte * traffic.read_bytes),
        ("memory", "written", 0.5, byte * traffic.written_bytes),
    ]
