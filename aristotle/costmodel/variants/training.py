"""Fits a platform's model of variants, with its intervals calibrated on families that the fit has not seen."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.features import Floats
from aristotle.costmodel.model.fitting import fit_trees, solved_rules
from aristotle.costmodel.model.model import squash
from aristotle.costmodel.model.rules import Rules
from aristotle.costmodel.model.scores import quantile
from aristotle.costmodel.variants.model import (
    VariantFeatures,
    VariantModel,
    error_scale,
    fact_table,
    features_of,
    rows_for,
)
from aristotle.costmodel.variants.outline import outline_of
from aristotle.costmodel.variants.stored import MeasuredTuning
from aristotle.ir.banks import Integers
from aristotle.store.reading import stored_kernel
from aristotle.store.records import Platform

FEWEST_KERNELS, FEWEST_FAMILIES = 60, 15
_FOLDS = 4
_COVERAGE = 0.9
_TREES = 200
# Beside the error of a variant against its kernel's others: the weights of its time's own error, and of a multiple's
# distance from its physical value.
_TIME_WEIGHT = 0.5
_PRIOR_WEIGHT = 0.15
_USUAL_ERROR = 0.06


class TimedKernel(NamedTuple):
    family: str
    features: VariantFeatures
    log_ns: Floats  # the kernel as given comes first

    @property
    def weights(self) -> Floats:
        """A slow variant need only be known to be slow."""
        weights: Floats = np.exp((self.log_ns.min() - self.log_ns) / 2)
        weights[0] = 1
        return weights


def timed_kernels(measured: Iterable[MeasuredTuning], platform: Platform) -> list[TimedKernel]:
    by_kernel: dict[tuple[str, str], list[MeasuredTuning]] = {}
    for time in measured:
        by_kernel.setdefault((time.description, time.language), []).append(time)
    kernels = []
    for times in by_kernel.values():
        description, language, family, _, given_us, *_ = times[0]
        features = features_of(outline_of(stored_kernel(description)), [t.tuning for t in times], language, platform)
        kernels.append(TimedKernel(family, features, np.log(np.array([given_us, *(t.us for t in times)]) * 1000)))
    return kernels


def train_variants(kernels: list[TimedKernel]) -> VariantModel | None:
    """None if they are too few to tell how far a model could be trusted."""
    families = Counter(kernel.family for kernel in kernels)
    if len(kernels) < FEWEST_KERNELS or len(families) < FEWEST_FAMILIES:
        return None
    weights = np.array([1 / families[kernel.family] for kernel in kernels])

    def margin(errors: Floats) -> float:
        known = ~np.isnan(errors)
        return quantile(np.abs(errors[known]), weights[known], _COVERAGE) if known.any() else VariantModel().margin

    with_trees, by_rules = (np.array(list(map(_errors, times, kernels))).T for times in held_out_times(kernels))
    margins = margin(with_trees[0]), margin(with_trees[1]), margin(by_rules[0])
    return VariantModel(*fitted(kernels)[:2], *margins)


def held_out_times(kernels: list[TimedKernel]) -> tuple[list[Floats], list[Floats]]:
    """By the whole model and by its rules alone, fitted on other families. A variant that is pruned takes for ever."""
    families = sorted({kernel.family for kernel in kernels})
    folds = [families.index(kernel.family) % _FOLDS for kernel in kernels]
    models = [fitted([kernel for kernel, own in zip(kernels, folds, strict=True) if own != n]) for n in range(_FOLDS)]

    def times(model: VariantModel, features: VariantFeatures) -> Floats:
        is_kept = features.fits | (features.facts["is_tuned"] == 0)
        return np.where(is_kept, model.log_ns(features.costs, fact_table(features)), np.inf)

    pairs = [(models[fold], kernel.features) for fold, kernel in zip(folds, kernels, strict=True)]
    return [times(*pair) for pair in pairs], [times(model._replace(trees=None), own) for model, own in pairs]


def _errors(predicted: Floats, kernel: TimedKernel) -> tuple[float, float]:
    """Of the first variant's speed-up, and of best against best, over `error_scale`. NaN where there is none."""
    features, measured = kernel.features, kernel.log_ns
    is_staged = features.facts["local_bytes"] > 0
    chosen, speedup, contest = 1 + predicted[1:].argmin(), np.nan, np.nan

    def miss(log_speedup: float, truth: float) -> float:
        return (log_speedup - truth) / error_scale(log_speedup)

    if features.fits[chosen]:
        speedup = miss(predicted[0] - predicted[chosen], measured[0] - measured[chosen])
    if (is_staged & features.fits).any() and not is_staged[1:].all():
        contest = miss(*(times[~is_staged].min() - times[is_staged].min() for times in (predicted, measured)))
    return speedup, contest


def fitted(kernels: list[TimedKernel]) -> VariantModel:
    costs = np.concatenate([kernel.features.costs.ns for kernel in kernels])
    facts = np.concatenate([fact_table(kernel.features) for kernel in kernels])
    measured, weights = (
        np.concatenate([getattr(kernel, name) for kernel in kernels]) for name in ("log_ns", "weights")
    )
    owners = np.repeat(np.arange(len(kernels)), [len(kernel.log_ns) for kernel in kernels])
    rules = _fit_rules(kernels[0].features.costs.first_rules, costs, measured, weights, owners)
    log_ns, rows = rows_for(rules, costs, facts)
    return VariantModel(rules, fit_trees(rows, squash(measured - log_ns), _TREES, weights, max_depth=5))


def _fit_rules(first: Rules, costs: Floats, measured: Floats, weights: Floats, owners: Integers) -> Rules:
    starts, column = np.flatnonzero(np.diff(owners, prepend=-1)), weights[:, None]

    def weighted(rows: Floats) -> Floats:
        means = np.add.reduceat(rows * column, starts) / np.add.reduceat(column, starts)
        return np.concatenate([_TIME_WEIGHT * column * rows, column * (rows - means[owners])])

    return solved_rules(first, costs, measured, weighted, _PRIOR_WEIGHT, _USUAL_ERROR)
