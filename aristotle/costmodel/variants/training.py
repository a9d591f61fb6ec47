"""Fits a platform's model of variants, with its intervals calibrated on families that the fit has not seen."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.fitting import solved_rules
from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.learning import fit_trees
from aristotle.costmodel.model.rules import Rules
from aristotle.costmodel.model.scores import quantile
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.variants.model import (
    VariantFeatures,
    VariantModel,
    error_rows,
    error_scale,
    fact_table,
    features_of,
    rows_for,
    squash,
    unsquash,
)
from aristotle.costmodel.variants.outline import outline_of
from aristotle.costmodel.variants.stored import MeasuredTuning
from aristotle.store.reading import stored_kernel
from aristotle.store.records import Platform

FEWEST_KERNELS, FEWEST_FAMILIES = 60, 15
_FOLDS = 4
_COVERAGE = 0.9
_TREES, _ERROR_TREES = 450, 80
_KERNELS_FOR_RULES = 1000
_LEAST_ERROR = 0.01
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


class HeldOut(NamedTuple):
    """By variant. One that is pruned takes for ever."""

    log_ns: Floats
    by_rules: Floats
    error_rows: Floats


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

    unseen = held_out(kernels)
    contests = np.array([_contest_error(each.log_ns, kernel) for each, kernel in zip(unseen, kernels, strict=True)])
    by_rules = np.array([_first_error(each.by_rules, kernel) for each, kernel in zip(unseen, kernels, strict=True)])
    rules_gains = np.array([each.by_rules[0] - each.by_rules[1:].min() for each in unseen])
    expected = expected_errors(kernels, unseen)
    errors = [_first_error(each.log_ns, kernel) for each, kernel in zip(unseen, kernels, strict=True)]
    firsts = [own[1 + each.log_ns[1:].argmin()] for own, each in zip(expected, unseen, strict=True)]
    margins = margin(np.divide(errors, firsts)), margin(contests), margin(by_rules / error_scale(rules_gains))
    return VariantModel(*fitted(kernels)[:2], _fit_errors(kernels, unseen), *margins)


def held_out(kernels: list[TimedKernel]) -> list[HeldOut]:
    """Each by a model that was fitted on other families."""
    folds, found = _folds(kernels), []
    models = [fitted([kernel for kernel, own in zip(kernels, folds, strict=True) if own != n]) for n in range(_FOLDS)]
    for fold, features in zip(folds, (kernel.features for kernel in kernels), strict=True):
        rules, trees, *_ = models[fold]
        assert rules and trees
        by_rules, rows = rows_for(rules, features.costs.ns, fact_table(features))
        log_ns = by_rules + unsquash(trees.predict(rows))
        pruned = np.where(features.fits | (features.facts["is_tuned"] == 0), 0, np.inf)
        found.append(HeldOut(log_ns + pruned, by_rules + pruned, error_rows(rows, by_rules, log_ns)))
    return found


def expected_errors(kernels: list[TimedKernel], unseen: list[HeldOut]) -> list[Floats]:
    """Of each variant's speed-up, by error trees that have not seen its family either."""
    folds = _folds(kernels)
    others = ([number for number, own in enumerate(folds) if own != fold] for fold in range(_FOLDS))
    trees = [_fit_errors([kernels[n] for n in chosen], [unseen[n] for n in chosen]) for chosen in others]
    return [np.exp(trees[fold].predict(each.error_rows)) for fold, each in zip(folds, unseen, strict=True)]


def _folds(kernels: list[TimedKernel]) -> list[int]:
    families = sorted({kernel.family for kernel in kernels})
    return [families.index(kernel.family) % _FOLDS for kernel in kernels]


def _fit_errors(kernels: list[TimedKernel], unseen: list[HeldOut]) -> Trees:
    misses = [each.log_ns - kernel.log_ns for each, kernel in zip(unseen, kernels, strict=True)]
    errors = np.concatenate([np.abs(miss[1:] - miss[0]) for miss in misses])
    rows = np.concatenate([each.error_rows[1:] for each in unseen])
    weights, kept = np.concatenate([kernel.weights[1:] for kernel in kernels]), np.isfinite(errors)
    targets = np.log(errors[kept] + _LEAST_ERROR)
    return fit_trees(rows[kept], targets, _ERROR_TREES, weights[kept], max_depth=4, min_samples_leaf=60)


def _first_error(predicted: Floats, kernel: TimedKernel) -> float:
    """Of the speed-up of the variant that is ranked first. NaN where there is none."""
    chosen, misses = 1 + predicted[1:].argmin(), predicted - kernel.log_ns
    return float(misses[0] - misses[chosen]) if kernel.features.fits[chosen] else np.nan


def _contest_error(predicted: Floats, kernel: TimedKernel) -> float:
    """Of best against best, over `error_scale`. NaN where a side has no variant."""
    is_staged = kernel.features.facts["local_bytes"] > 0
    if not (is_staged & kernel.features.fits).any() or is_staged[1:].all():
        return np.nan
    found, truth = (times[~is_staged].min() - times[is_staged].min() for times in (predicted, kernel.log_ns))
    return float((found - truth) / error_scale(found))


def fitted(kernels: list[TimedKernel]) -> VariantModel:
    rules = _fit_rules(kernels[:: len(kernels) // _KERNELS_FOR_RULES + 1])
    parts = (rows_for(rules, kernel.features.costs.ns, fact_table(kernel.features)) for kernel in kernels)
    log_ns, rows = map(np.concatenate, zip(*parts, strict=True))
    measured, weights = _joined(kernels)
    settings = {"max_depth": 8, "max_leaf_nodes": 36, "learning_rate": 0.085}
    return VariantModel(rules, fit_trees(rows, squash(measured - log_ns), _TREES, weights, **settings))


def _joined(kernels: list[TimedKernel]) -> tuple[Floats, Floats]:
    return np.concatenate([kernel.log_ns for kernel in kernels]), np.concatenate([kernel.weights for kernel in kernels])


def _fit_rules(kernels: list[TimedKernel]) -> Rules:
    first, costs = kernels[0].features.costs.first_rules, np.concatenate([each.features.costs.ns for each in kernels])
    measured, weights = _joined(kernels)
    owners = np.repeat(np.arange(len(kernels)), [len(kernel.log_ns) for kernel in kernels])
    starts, column = np.flatnonzero(np.diff(owners, prepend=-1)), weights[:, None]

    def weighted(rows: Floats) -> Floats:
        means = np.add.reduceat(rows * column, starts) / np.add.reduceat(column, starts)
        return np.concatenate([_TIME_WEIGHT * column * rows, column * (rows - means[owners])])

    return solved_rules(first, costs, measured, weighted, _PRIOR_WEIGHT, _USUAL_ERROR)
