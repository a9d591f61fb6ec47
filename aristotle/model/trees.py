"""Boosted trees as plain arrays, so that predicting needs no scikit-learn and loading runs no code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.model.features import Floats

_ROWS_AT_ONCE = 512


class Trees(NamedTuple):
    """All nodes of all trees. A leaf has an infinite threshold and is its own first child."""

    roots: NDArray[np.intp]
    features: NDArray[np.intp]
    thresholds: Floats
    children: NDArray[np.intp]  # two for each node: at most the threshold, above it
    values: Floats
    depth: NDArray[np.intp]
    baseline: Floats

    def predict(self, rows: Floats) -> Floats:
        if len(rows) > _ROWS_AT_ONCE:
            return np.concatenate([self.predict(part) for part in np.array_split(rows, len(rows) // 256)])
        flat, starts = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]
        nodes = self.roots[None, :]
        for _ in range(self.depth):
            above = flat.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(nodes + nodes + above)
        total: Floats = np.zeros(len(rows)) + self.baseline + self.values.take(nodes).sum(axis=1)
        return total


def export_trees(regressor: Any) -> Trees:
    """From a fitted HistGradientBoostingRegressor, which has no public view of its nodes."""
    trees = [predictors[0].nodes for predictors in regressor._predictors]
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    nodes, is_leaf = np.concatenate(trees), np.concatenate(trees)["is_leaf"] != 0
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    return Trees(
        roots,
        nodes["feature_idx"].astype(np.intp),
        np.where(is_leaf, np.inf, nodes["num_threshold"]),
        children.ravel(),
        np.where(is_leaf, nodes["value"], 0),
        np.array(nodes["depth"].max(), dtype=np.intp),
        np.array(regressor._baseline_prediction).reshape(()),
    )
