"""A platform's model of variants: the rules, the trees that correct them, and how far to trust the result."""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.peaks import log_limits, within
from aristotle.costmodel.model.rules import Rules
from aristotle.costmodel.model.scores import interval_around
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.costmodel.variants.columns import columns_of
from aristotle.costmodel.variants.costs import VariantCosts, variant_costs
from aristotle.costmodel.variants.counting import VariantCounts, count_variants
from aristotle.costmodel.variants.outline import KernelOutline
from aristotle.costmodel.variants.registers import needed_registers, register_limit, usual_registers
from aristotle.ir.banks import Integers
from aristotle.ir.tree import Language
from aristotle.ir.tuning import LARGEST_ROOMY_GROUP, Tuning
from aristotle.store.records import Platform

_SAFE_REGISTERS = 40
# Trees learn a squashed residual, so that a few wild kernels do not pull the others.
_SQUASH = 0.05


class VariantFeatures(NamedTuple):
    """By variant. The first is the kernel as given."""

    costs: VariantCosts
    facts: dict[str, Floats]
    fits: NDArray[np.bool]  # the registers, the local memory and the largest group, and is not known to be slow


class VariantForecast(NamedTuple):
    """By variant. The first is the kernel as given."""

    log_ns: Floats
    margins: Floats  # half the width of the 90% interval, in the logarithm of the speed-up


class VariantModel(NamedTuple):
    rules: Rules | None = None  # None for the physical multiples
    trees: Trees | None = None
    error_trees: Trees | None = None  # the logarithm of the error to expect in a speed-up
    margin: float = 0.6  # from that error, or else from `error_scale`, to a margin
    contest_margin: float = 0.6  # from `error_scale`, for the best with local memory against the best without
    rules_margin: float = 0.6  # the first of these without any trees

    def by_rules(self, costs: VariantCosts) -> Floats:
        return (self.rules or costs.first_rules).estimate(costs.ns).log_times

    def forecast(self, costs: VariantCosts, facts: Floats, places: Integers | slice = slice(None)) -> VariantForecast:
        """Of the variants at these places, which start with the kernel as given."""
        by_rules, rows = rows_for(self.rules or costs.first_rules, costs.ns[places], facts[places])
        log_ns = by_rules + (unsquash(self.trees.predict(rows)) if self.trees else 0)
        log_ns = within(log_ns, log_limits(costs.ns[places], costs.names, costs.first_rules.multiples, "gpu"))
        if self.error_trees is None:
            return VariantForecast(log_ns, self.margin * error_scale(log_ns[0] - log_ns))
        errors = np.exp(self.error_trees.predict(error_rows(rows, by_rules, log_ns)))
        return VariantForecast(log_ns, self.margin * errors)


def squash(residuals: Floats) -> Floats:
    return np.arcsinh(residuals / _SQUASH)


def unsquash(learned: Floats) -> Floats:
    return np.sinh(learned) * _SQUASH


def error_scale(log_speedup: Any) -> Any:
    """The further a variant is from the kernel as given, the less their errors cancel."""
    return 1 + 2 * np.minimum(np.abs(log_speedup), 0.5)


def speedup_interval(speedup: float, margin: float) -> tuple[float, float]:
    return interval_around(speedup, margin * float(error_scale(log(speedup))))


def features_of(
    outline: KernelOutline, tunings: Sequence[Tuning], language: Language, platform: Platform
) -> VariantFeatures:
    columns, device = columns_of(outline.kernel, tunings, widths_of(platform.device)), platform.device
    counts = count_variants(outline, columns, language)
    needed, usual, limit = needed_registers(counts, columns), usual_registers(counts, columns), register_limit(columns)
    costs = variant_costs(outline, columns, counts, usual, platform)
    fits = needed <= limit
    fits &= (counts.local_bytes <= device.local_bytes) & (columns.items <= device.group_items)
    if language == "opencl":  # which has no launch bounds, so the compiler takes what it likes
        fits &= (columns.items <= LARGEST_ROOMY_GROUP) | (usual <= _SAFE_REGISTERS)
    # Outputs that are summed in memory wait for each other's stores, which takes up to ten times as long.
    fits &= counts.looped_sums == 0
    lane_axis, count = columns.is_swapped.astype(int), columns.count
    along_lanes = lane_axis, np.arange(len(count))
    per_output = ("loads", "stores", "local_loads", "plain_ops", "special_ops", "load_wavefronts", "local_wavefronts")
    facts = {
        **costs.facts,
        **{name: getattr(counts, name) for name in VariantCounts.__slots__},
        **{f"{name}_per_output": getattr(counts, name) / count for name in per_output},
        **{name: getattr(columns, name) for name in ("is_swapped", "is_wide", "is_free", "is_tuned", "chunk", "items")},
        "outputs": count,
        "register_pressure": needed / limit,
        "lane_side": columns.group[along_lanes],
        "lane_outputs": columns.outputs[along_lanes],
        "lane_run": columns.runs[along_lanes],
        "is_opencl": language == "opencl",
        "may_alias": outline.kernel.may_alias,
        "is_double": outline.scalar == "double",
        "least_element_bytes": min(stream.element_bytes for stream in outline.streams),
        "is_held": columns.is_held,
        "is_shifted": columns.is_shifted.any(axis=0),
        "unrolled": columns.unrolled,
        **_ratios(counts, count),
    }
    return VariantFeatures(costs, {name: value + np.zeros(len(count)) for name, value in facts.items()}, fits)


def _ratios(c: VariantCounts, outputs: Integers) -> dict[str, Any]:
    """Trees cannot divide."""
    kept = {
        name: getattr(c, name) for name in ("loads", "load_wavefronts", "load_sectors", "stores", "fetched_sectors")
    }
    return {
        **{f"{name}_kept": (each + 0.25) / (each[0] * outputs + 0.25) for name, each in kept.items()},
        "ops_per_load": c.plain_ops / (c.loads + c.local_loads + 1),
        "ops_per_wavefront": c.plain_ops / (c.load_wavefronts + c.local_wavefronts + 1),
        "loads_per_round": c.loads / (c.loop_rounds + c.straight_rounds + 0.1),
        "sectors_per_line": c.fetched_sectors / (c.fetched_lines + 1),
        "written_per_read": c.written_bytes / (c.read_bytes + 1),
        "short_read_share": c.short_read_bytes / (c.read_bytes + 1),
        "short_written_share": c.short_written_bytes / (c.written_bytes + 1),
    }


def fact_table(features: VariantFeatures) -> Floats:
    return np.column_stack(list(features.facts.values()))


def rows_for(rules: Rules, costs_ns: Floats, facts: Floats) -> tuple[Floats, Floats]:
    """For one kernel: the rules' times, and rows for the trees.

    A row has what each cost and resource has of that time, the counts, and what limits the kernel as given.
    """
    estimate = rules.estimate(costs_ns)
    log_ns, shares = estimate.log_times, estimate.resources / np.exp(estimate.log_times)[:, None]
    given = np.broadcast_to(shares[0], shares.shape)
    return log_ns, np.column_stack([log_ns, shares, rules.slopes(estimate), facts, log_ns - log_ns[0], given])


def error_rows(rows: Floats, by_rules: Floats, log_ns: Floats) -> Floats:
    """The error grows with how much a variant changes, and with how much the trees had to correct."""
    corrections = log_ns - by_rules
    changes = log_ns - log_ns[0], corrections, corrections - corrections[0]
    return np.column_stack([rows, *np.abs(changes)])
