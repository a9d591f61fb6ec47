"""Fits the regressors with scikit-learn, and exports them as plain arrays."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.network import Layer, Network, Scaling, Singles
from aristotle.costmodel.model.trees import Trees, export_forest, export_trees

_TREE_SETTINGS = {
    "learning_rate": 0.07,
    "max_depth": 7,
    "max_leaf_nodes": 48,
    "min_samples_leaf": 15,
    "max_features": 0.2,
}
_FOREST_SETTINGS = {"n_estimators": 61, "min_samples_leaf": 3, "max_features": 0.15}
MEMBERS = 6
_WIDTH = 64
_EPOCHS, _FEWEST_STEPS = 20, 600
_BATCH = 256
_RATE, _LENT_RATE = 2.5e-3, 3e-4
_SCHEDULE = ((0.55, 1), (0.27, 1 / 4), (0.18, 1 / 16))  # shares of the epochs, and of the learning rate
_DECAY = 1e-3
_REACH = 0.99  # of its targets. Far from what it saw, a network's largest corrections are its least sure.
_LEAST_UNIT = 0.02
_LEAST_SPREAD = 1e-4


def fit_trees(rows: Floats, targets: Floats, most: int, weights: Floats | None = None, **settings: Any) -> Trees:
    """`most` trees for a large table, and fewer for a small one."""
    regressor = HistGradientBoostingRegressor(
        **(_TREE_SETTINGS | settings),
        max_iter=int(np.clip(len(rows) / 20, min(40, most), most)),
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    return export_trees(regressor.fit(rows, targets, weights))


def fit_forest(rows: Floats, targets: Floats) -> Trees:
    return export_forest(ExtraTreesRegressor(**_FOREST_SETTINGS, random_state=0).fit(rows, targets))


def fit_network(rows: Floats, targets: Floats, lent: Network | None = None, members: int = MEMBERS) -> Network:
    """A lent network is the start, and moves only a little."""
    scaling = _scaling(rows, lent and lent.scaling)
    unit = lent.unit if lent else np.array(max(_LEAST_UNIT, np.median(np.abs(targets))))
    inputs, squashed = scaling(rows), np.arcsinh(targets / unit).astype(np.float32)
    fitted = [_fit_member(inputs, squashed, lent, member) for member in range(members)]
    first, second, last = (
        Layer(_stacked([each.coefs_[n] for each in fitted]), _stacked([each.intercepts_[n][None] for each in fitted]))
        for n in range(3)
    )
    reach = max(np.quantile(np.abs(squashed), _REACH), lent.reach if lent else 0)
    return Network(scaling, first, second, last, unit, np.array(reach))


def _scaling(rows: Floats, lent: Scaling | None) -> Scaling:
    if lent:
        own = rows[:, lent.columns]
        return lent._replace(least=np.minimum(lent.least, own.min(axis=0)), most=np.maximum(lent.most, own.max(axis=0)))
    varies = rows.std(axis=0) > _LEAST_SPREAD
    varies[0] = True  # so that there is one
    own = rows[:, varies]
    spread = np.maximum(own.std(axis=0), _LEAST_SPREAD)
    return Scaling(np.flatnonzero(varies), own.min(axis=0), own.max(axis=0), own.mean(axis=0), spread)


def _fit_member(inputs: Singles, targets: Singles, lent: Network | None, member: int) -> MLPRegressor:
    batch = int(np.clip(len(inputs) // 16, min(16, len(inputs)), _BATCH))
    epochs = _EPOCHS / 3 if lent else max(_EPOCHS, _FEWEST_STEPS * batch / len(inputs))
    regressor = MLPRegressor(
        hidden_layer_sizes=(_WIDTH, _WIDTH),
        alpha=_DECAY * batch,  # which scikit-learn divides by the batch
        batch_size=batch,
        random_state=member,
        warm_start=True,
        n_iter_no_change=10**6,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if lent:
            regressor.set_params(max_iter=1).fit(inputs[:batch], targets[:batch])  # which makes room for the weights
            regressor.coefs_ = [layer.weights[member].copy() for layer in lent[1:4]]
            regressor.intercepts_ = [layer.biases[member, 0].copy() for layer in lent[1:4]]
        for share, slowing in _SCHEDULE:
            rate = slowing * (_LENT_RATE if lent else _RATE)
            regressor.set_params(max_iter=max(1, round(share * epochs)), learning_rate_init=rate).fit(inputs, targets)
    return regressor


def _stacked(arrays: list[Singles]) -> Singles:
    """Finer bits are noise, and would be half of a model's file."""
    return np.array(arrays, dtype=np.float16).astype(np.float32)
