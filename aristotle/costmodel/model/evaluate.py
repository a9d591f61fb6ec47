"""Accuracy on held-out families: each fold is predicted by a model trained, and calibrated, without it."""

from typing import Any

import numpy as np
import pandas as pd

from aristotle.costmodel.model.baselines import constant_guess, product_of_lookups, regressor_only
from aristotle.costmodel.model.model import Model
from aristotle.costmodel.model.parallel import in_processes
from aristotle.costmodel.model.scores import THRESHOLD, quantile, score
from aristotle.costmodel.model.table import Table
from aristotle.costmodel.model.train import train

MODEL = "rules and regressor"
_BASELINES = {
    "regressor only": regressor_only,
    "product of look-ups": product_of_lookups,
    "constant": constant_guess,
}
PREDICTORS = (MODEL, "rules only", *_BASELINES)
_FOLDS = 5
_TEST_SPLIT = 1
# The families in this fold of four are never looked at while the counts, rules and settings are worked on.
_RESERVED_FOLD = 0


def evaluate(table: Table, lent: Model | None = None) -> dict[str, Any]:
    folds = table.folds(_FOLDS, _TEST_SPLIT)
    parts = in_processes(_predict_fold, [(table, folds == fold, lent) for fold in np.unique(folds)])
    predictions = pd.concat(parts).sort_index()
    speedups = np.exp(table.log_speedups)
    repeated = table.take(table.pairs["repeat_speedup"].notna().to_numpy())
    differences = np.abs(repeated.pairs["repeat_speedup"].to_numpy() / np.exp(repeated.log_speedups) - 1)
    subsets = {
        "all kernels": np.ones(len(folds), dtype=bool),
        "several MAPs": table.pairs["maps"].to_numpy() > 1,
        "one MAP": table.pairs["maps"].to_numpy() == 1,
        "reserved families": table.folds(4) == _RESERVED_FOLD,
    }
    return {
        "platform": table.platform.name,
        "gains": float(np.mean(speedups > THRESHOLD)),
        "losses": float(np.mean(speedups < 1 / THRESHOLD)),
        "repeated_pairs": len(differences),
        "repeat_difference": quantile(differences, repeated.weights, 0.5) if len(differences) else None,
        "subsets": {
            name: _scores(table.take(chosen), predictions[chosen]) for name, chosen in subsets.items() if chosen.any()
        },
    }


def _predict_fold(table: Table, held_out: np.ndarray, lent: Model | None) -> pd.DataFrame:
    training, test = table.take(~held_out), table.take(held_out)
    forecast = train(training, lent).model.forecast(test.counted)
    columns = {
        MODEL: forecast.log_speedups,
        "rules only": forecast.by_rules.log_speedups,
        **{name: predictor(training, test) for name, predictor in _BASELINES.items()},
        "margin": forecast.margins,
        "answered": [reason is None for reason in forecast.doubts],
        "log_naive_ns": forecast.log_naive_ns,
    }
    return pd.DataFrame(columns, index=np.flatnonzero(held_out))


def _scores(table: Table, predictions: pd.DataFrame) -> dict[str, Any]:
    measured, weights = table.log_speedups, table.weights
    answered = predictions["answered"].to_numpy()
    covered = np.abs(predictions[MODEL].to_numpy() - measured) <= predictions["margin"].to_numpy()
    time_errors = np.abs(np.exp(predictions["log_naive_ns"].to_numpy() - table.log_times[:, 0]) - 1)
    return {
        "pairs": len(measured),
        "families": table.pairs["family"].nunique(),
        "unknown": float(np.average(~answered, weights=weights)),
        "interval_coverage": float(np.average(covered & answered, weights=weights)),
        "naive_time_median_error": quantile(time_errors, weights, 0.5),
        "predictors": {
            name: score(predictions[name].to_numpy(), measured, weights, answered if name == MODEL else True)._asdict()
            for name in PREDICTORS
        },
    }
