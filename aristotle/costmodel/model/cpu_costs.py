"""What each part of a variant would cost a CPU alone, at its probed rates."""

from math import ceil
from typing import get_args

from aristotle.costmodel.counts.demand import Demand
from aristotle.costmodel.counts.traffic import Traffic
from aristotle.costmodel.counts.vectors import FillWork, ItemWork, Stride, Style
from aristotle.costmodel.model.capacity import busy_share, miss_share, working_groups
from aristotle.costmodel.model.cost import Cost
from aristotle.store.records import Platform

_LANES = 16
# A count's cycles in scalar code, and for each work-item of a whole vector.
_CYCLES = {
    **{f"uniform_{kind}s": (0.4, 0.03) for kind in ("load", "local", "store")},
    **{f"unit_{kind}s": (0.5, 0.1) for kind in ("load", "local", "store")},
    **{f"strided_{kind}s": (0.5, 0.3) for kind in ("load", "local", "store")},
    **{f"gather_{kind}s": (0.7, 1) for kind in ("load", "local", "store")},
    "further_lanes": (0.5, 0.5),
    "conversions": (0.5, 0.1),
    "tests": (0.5, 0.1),
    "index_ops": (0.3, 0.1),
    "addresses": (0.3, 0.1),
    "sums": (0.3, 0.1),
    "operations": (0.5, 0.1),
    "integer_operations": (0.5, 0.1),
    "chained_operations": (2, 0.2),
    "special": (8, 1.5),
    "double_special": (14, 4),
    "chained_special": (4, 1),
    "turns": (0.5, 1),
    "chunks": (3, 3),
    "sum_waits": (2, 2),
    "product_waits": (4, 4),
}
_FILL_CYCLES = FillWork(4, 0.05, 1.5, 1.5, 1.5)
_STYLES: tuple[Style, ...] = get_args(Style)
_COUNTS = tuple(_CYCLES)
CPU_FACTS = (
    *(f"item_{name}" for name in _COUNTS),
    *(f"item_{style}_percent" for style in _STYLES),
    *(f"item_{stride}_percent" for stride in get_args(Stride)),
    *(f"fill_{name}" for name in FillWork._fields),
)


def cpu_facts(work: ItemWork, group_items: int) -> list[float]:
    totals = dict.fromkeys((*_COUNTS, *_STYLES), 0.0)
    for (style, name), count in work.counts.items():
        totals[name] += count
        totals[style] += count
    strides = [totals[f"{stride}_loads"] + totals[f"{stride}_locals"] for stride in get_args(Stride)]
    shares = ([totals[style] for style in _STYLES], strides)
    return [
        *(totals[name] for name in _COUNTS),
        *(100 * count / max(1.0, sum(counts)) for counts in shares for count in counts),
        *(count / group_items for count in work.fill),
    ]


def cpu_costs(d: Demand, work: ItemWork, traffic: Traffic, platform: Platform) -> list[Cost]:
    rates, units = platform.rates, platform.device.compute_units
    groups = ceil(working_groups(d, traffic) / units)
    tick = groups * rates.nearest_latency_ns / 8  # about one cycle in every group of the busiest core
    item = tick * traffic.group_items
    active = item * busy_share(d, traffic, groups)
    byte = miss_share(traffic, platform) / rates.memory_bytes_per_ns
    narrowing = (_LANES / min(traffic.group_width, _LANES)) ** 0.5 * (1.5 if traffic.doubles else 1)
    by_style = []
    # A barrier changes how the whole kernel is compiled, so each style has multiples for either case.
    for style, has_barriers in (
        (style, each) for style in _STYLES for each in (False, True) if each or style != "split"
    ):
        applies, is_vector = has_barriers == work.has_barriers, style in ("vector", "reduction")
        for name, cycles in _CYCLES.items():
            resource = "latency" if name.endswith("_waits") else "issue"
            count = work.counts.get((style, name), 0) * (narrowing if style == "vector" else 1) * applies
            by_style.append(
                (resource, f"{'synchronised_' * has_barriers}{style}_{name}", cycles[is_vector], active * count)
            )
    fills = zip(FillWork._fields, _FILL_CYCLES, work.fill, strict=True)
    return [
        ("launch", "launch", 20, rates.launch_us * 1000),
        *(("issue", f"filled_{name}", cycles, tick * count) for name, cycles, count in fills),
        ("issue", "groups", 20, tick),
        ("issue", "items", 0.3, item),
        ("issue", "narrow_rows", 4, item / min(traffic.group_width, _LANES)),
        ("issue", "bounds_check", 0.5, item * traffic.is_guarded),
        ("issue", "first_barrier", 2, item * bool(d.barriers)),
        ("issue", "barriers", 1, item * d.barriers),
        ("issue", "own_copies", 1, item * d.copy_turns * (not work.fill.rows)),
        ("issue", "scratch", 0.5, active * d.scratch_requests),
        *by_style,
        ("cache", "scattered_stores", 0.2, item * d.store_lines),
        ("cache", "set_scattered_stores", 0.2, item * d.store_lines * (d.store_alignment >= 1024)),
        ("cache", "striding_loads", 0.3, item * d.striding_loads),
        ("cache", "set_striding_loads", 1, item * d.set_striding_loads),
        ("cache", "scattered_loads", 0.02, item * d.load_lines),
        ("cache", "set_scattered_loads", 0.05, item * d.load_lines * (d.load_alignment >= 1024)),
        ("cache", "fetched_sectors", 1, tick * d.fetched_sectors),
        ("cache", "fetched_runs", 10, tick * d.fetched_runs),
        ("cache", "written_lines", 5, tick * d.written_lines),
        ("memory", "read", 0.5, byte * traffic.read_bytes),
        ("memory", "written", 0.5, byte * traffic.written_bytes),
    ]
