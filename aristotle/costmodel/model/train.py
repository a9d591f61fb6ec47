"""Training a platform's model, with its interval calibrated on families that the fit has not seen."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from aristotle.costmodel.model.baselines import constant_guess
from aristotle.costmodel.model.fitting import fit_core
from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.learning import fit_network, fit_trees
from aristotle.costmodel.model.model import Model, error_rows, estimate_and_rows
from aristotle.costmodel.model.scores import Score, quantile, score
from aristotle.costmodel.model.storage import Provenance, StoredModel
from aristotle.costmodel.model.table import Table, TooFewPairsError
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.model.trust import Envelope, doubt, widened

COVERAGE = 0.9
_FOLDS = 5
_CALIBRATION_SPLIT, _ERROR_SPLIT = 2, 3
_ENOUGH_HELD_OUT = 12000
_LEAST_ERROR = 0.02
_FEWER_MEMBERS = 3  # for the time, and for calibrating
# With fewer pairs, threads only spin while they wait for each other: ten times the work on a busy machine.
_PAIRS_FOR_THREADS = 5000


class TrainingResult(NamedTuple):
    model: Model
    held_out: Score
    unknown: float  # the share of held-out answers, which count as wrong
    pairs: int
    families: int
    constant_guess: Score  # on the same held-out families
    data: str
    damaged_kernels: int
    variant_arrays: Mapping[str, Any] = {}

    @property
    def beats_constant_guess(self) -> bool:
        ours, guess = self.held_out, self.constant_guess
        return ours.verdicts_right > guess.verdicts_right and ours.median_error < guess.median_error

    @property
    def stored(self) -> StoredModel:
        provenance = Provenance(self.data, self.beats_constant_guess, self.damaged_kernels)
        return StoredModel(self.model, provenance, self.variant_arrays)


class _HeldOut(NamedTuple):
    log_speedups: Floats
    agreement: Floats
    error_rows: Floats
    extrapolation: Floats
    guessed: Floats


def train(table: Table, lent: Model | None = None) -> TrainingResult:
    """`lent` is the model of a like device, to start from."""
    if any(len(set(table.folds(*split))) < 2 for split in ((_FOLDS, _CALIBRATION_SPLIT), (3, _ERROR_SPLIT))):
        raise TooFewPairsError(table.platform.name, "pairs of too few families of kernels")
    with threadpool_limits(1 if len(table.pairs) < _PAIRS_FOR_THREADS else None):
        return _trained(table, lent)


def _trained(table: Table, lent: Model | None) -> TrainingResult:
    unseen, (predicted, agreement, rows, extrapolation, guessed) = _held_out(table, lent)
    errors = np.abs(predicted - unseen.log_speedups)
    error_trees, margin_scale, expected = _calibrated(unseen, rows, errors)
    core = fit_core(table, lent and lent.core)
    estimate, features = estimate_and_rows(table.counted, core.rules)
    # A kernel with several plans has one time.
    first = ~table.pairs["key"].duplicated().to_numpy()
    left = (table.log_times - estimate.log_times)[first, 0]
    time_network = fit_network(features.naive[first], left, lent and lent.time_network, _FEWER_MEMBERS)
    repeats = np.abs(np.log(table.pairs["repeat_speedup"].to_numpy()) - table.log_speedups)
    repeats = repeats[~np.isnan(repeats)]
    model = Model(
        core,
        time_network,
        error_trees,
        np.array(margin_scale),
        np.array(np.quantile(repeats if len(repeats) else errors, COVERAGE)),
        _envelope(table, lent),
    )
    doubts = map(doubt, predicted, widened(margin_scale * expected, extrapolation), extrapolation, agreement)
    answered = np.array([why is None for why in doubts])
    held_out = score(predicted, unseen.log_speedups, unseen.weights, answered)
    unknown = float(np.average(~answered, weights=unseen.weights))
    guess = score(guessed, unseen.log_speedups, unseen.weights)
    families = table.pairs["family"].nunique()
    return TrainingResult(
        model, held_out, unknown, len(table.pairs), families, guess, table.data, table.damaged_kernels
    )


def _envelope(table: Table, lent: Model | None) -> Envelope:
    facts = np.concatenate([table.counted.facts, [lent.envelope[:2]]]) if lent else table.counted.facts
    return Envelope(facts.min(axis=(0, 1)), facts.max(axis=(0, 1)), table.inputs.surprise)


def _held_out(table: Table, lent: Model | None) -> tuple[Table, _HeldOut]:
    """Pairs of families that a fit did not see, and what it said of them."""
    folds = table.folds(_FOLDS, _CALIBRATION_SPLIT)
    done = np.zeros(len(folds), dtype=bool)
    parts = []
    for fold in np.unique(folds):
        if done.sum() >= _ENOUGH_HELD_OUT:
            break
        seen, unseen = table.take(folds != fold), table.take(folds == fold)
        core = fit_core(seen, lent and lent.core, _FEWER_MEMBERS)
        estimate, features = estimate_and_rows(unseen.counted, core.rules)
        found = core.speedups(estimate, features)
        rows = error_rows(features, estimate, found)
        extrapolation = _envelope(seen, lent).extrapolation(unseen.counted.facts)
        parts.append(_HeldOut(found.logs, found.agreement, rows, extrapolation, constant_guess(seen, unseen)))
        done |= folds == fold
    order = np.argsort(np.argsort(folds[done], kind="stable"))
    return table.take(done), _HeldOut._make(np.concatenate(arrays)[order] for arrays in zip(*parts, strict=True))


def _calibrated(unseen: Table, rows: Floats, errors: Floats) -> tuple[Trees, float, Floats]:
    """Trees for the error to expect; the multiple of it that covers 90% of unseen errors; and each pair's, unseen."""
    targets, weights = np.log(errors + _LEAST_ERROR), unseen.weights

    def fitted(chosen: slice | np.ndarray) -> Trees:
        return fit_trees(rows[chosen], targets[chosen], 120, max_depth=6, min_samples_leaf=40)

    expected, folds = np.zeros(len(errors)), unseen.folds(3, _ERROR_SPLIT)
    for fold in np.unique(folds):
        expected[folds == fold] = np.exp(fitted(folds != fold).predict(rows[folds == fold]))
    return fitted(slice(None)), quantile(errors / expected, weights, COVERAGE), expected
