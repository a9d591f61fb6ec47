"""Boosted trees as plain arrays, so that predicting needs no scikit-learn and loading runs no code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.inputs import Floats

# One record for each node, so that a step down a tree costs one cache miss. Above the threshold is the
# node after `child`. A leaf has an infinite threshold and is its own child.
_NODE = np.dtype([("threshold", "<f8"), ("feature", "<i4"), ("child", "<i4")])
_ROWS_AT_ONCE = 512
_LEAF_STEP = 2.0**-24  # of a logarithm. Finer bits are noise, and would be a quarter of a model's file.


class Trees(NamedTuple):
    """`roots` counts the trees, whose roots are the first nodes."""

    nodes: NDArray[Any]
    values: Floats
    roots: NDArray[np.intp]
    depth: NDArray[np.intp]
    baseline: Floats

    def predict(self, rows: Floats) -> Floats:
        if len(rows) > _ROWS_AT_ONCE:
            return np.concatenate([self.predict(part) for part in np.array_split(rows, len(rows) // 256)])
        flat, starts = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]
        places = np.arange(int(self.roots))[None, :]
        for _ in range(self.depth):
            nodes = self.nodes.take(places)
            places = nodes["child"] + (flat.take(starts + nodes["feature"]) > nodes["threshold"])
        total: Floats = np.zeros(len(rows)) + self.baseline + self.values.take(places).sum(axis=1)
        return total


def export_trees(regressor: Any) -> Trees:
    """From a fitted HistGradientBoostingRegressor, which has no public view of its nodes."""
    trees = [predictors[0].nodes for predictors in regressor._predictors]
    queue = [(tree, tree[0]) for tree in trees]
    nodes, values = [], []
    for place, (tree, node) in enumerate(queue):
        values.append(node["value"] * node["is_leaf"])
        if node["is_leaf"]:
            nodes.append((np.inf, 0, place))
        else:
            nodes.append((node["num_threshold"], node["feature_idx"], len(queue)))
            queue += [(tree, tree[node["left"]]), (tree, tree[node["right"]])]
    return Trees(
        np.array(nodes, dtype=_NODE),
        np.round(np.array(values) / _LEAF_STEP) * _LEAF_STEP,
        np.array(len(trees)),
        np.array(max(tree["depth"].max() for tree in trees), dtype=np.intp),
        np.array(regressor._baseline_prediction).reshape(()),
    )
