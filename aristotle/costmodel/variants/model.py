"""A platform's model of variants: the rules, the trees that correct them, and how far to trust the result."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.features import Floats
from aristotle.costmodel.model.model import unsquash
from aristotle.costmodel.model.rules import Rules
from aristotle.costmodel.model.scores import interval_around
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.variants.columns import columns_of
from aristotle.costmodel.variants.costs import VariantCosts, variant_costs
from aristotle.costmodel.variants.counting import VariantCounts, count_variants
from aristotle.costmodel.variants.outline import KernelOutline
from aristotle.costmodel.variants.registers import needed_registers, register_limit, usual_registers
from aristotle.ir.banks import Integers
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.store.records import Platform

_LARGEST_ROOMY_GROUP = 512
_SAFE_REGISTERS = 40


class VariantFeatures(NamedTuple):
    """By variant. The first is the kernel as given."""

    costs: VariantCosts
    facts: dict[str, Floats]
    fits: NDArray[np.bool]  # the registers, the local memory and the largest group, and is not known to be slow


class VariantModel(NamedTuple):
    rules: Rules | None = None  # None for the physical multiples
    trees: Trees | None = None
    margin: float = 0.6  # half the width of the 90% interval, in the logarithm of a speed-up near 1
    contest_margin: float = 0.6  # the same for the best with local memory against the best without
    rules_margin: float = 0.6  # the first of these without the trees

    def log_ns(self, costs: VariantCosts, facts: Floats, places: Integers | slice = slice(None)) -> Floats:
        """Of the variants at these places, which start with the kernel as given."""
        rules = self.rules or costs.first_rules
        if self.trees is None:
            return rules.estimate(costs.ns[places]).log_times
        log_ns, rows = rows_for(rules, costs.ns[places], facts[places])
        return log_ns + unsquash(self.trees.predict(rows))


def error_scale(log_speedup: float) -> float:
    """The further a variant is from the kernel as given, the less their errors cancel."""
    return 1 + 2 * min(abs(log_speedup), 0.5)


def speedup_interval(speedup: float, margin: float) -> tuple[float, float]:
    return interval_around(speedup, margin * error_scale(log(speedup)))


def features_of(
    outline: KernelOutline, tunings: Sequence[Tuning], language: Language, platform: Platform
) -> VariantFeatures:
    columns, device = columns_of(outline.kernel, tunings), platform.device
    counts = count_variants(outline, columns, language)
    needed, usual, limit = needed_registers(counts, columns), usual_registers(counts, columns), register_limit(columns)
    costs = variant_costs(outline, columns, counts, usual, platform)
    fits = needed <= limit
    fits &= (counts.local_bytes <= device.local_bytes) & (columns.items <= device.group_items)
    if language == "opencl":  # which has no launch bounds, so the compiler takes what it likes
        fits &= (columns.items <= _LARGEST_ROOMY_GROUP) | (usual <= _SAFE_REGISTERS)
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
    }
    return VariantFeatures(costs, {name: value + np.zeros(len(count)) for name, value in facts.items()}, fits)


def fact_table(features: VariantFeatures) -> Floats:
    return np.column_stack(list(features.facts.values()))


def rows_for(rules: Rules, costs_ns: Floats, facts: Floats) -> tuple[Floats, Floats]:
    """The rules' times, and rows for the trees: what each cost and resource has of that time, and the counts."""
    estimate = rules.estimate(costs_ns)
    shares = estimate.resources / np.exp(estimate.log_times)[:, None]
    return estimate.log_times, np.column_stack([estimate.log_times, shares, rules.slopes(estimate), facts])
