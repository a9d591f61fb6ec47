"""Trees as plain arrays, so that predicting needs no scikit-learn and loading runs no code."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.inputs import Floats

# One record for each node, so that a step down a tree costs one cache miss. Above the threshold is the
# node after `child`. A leaf has an infinite threshold and is its own child.
_NODE = np.dtype([("threshold", "<f8"), ("feature", "<i4"), ("child", "<i4")])
_ROWS_AT_ONCE = 512
_LEAF_STEP = 2.0**-24  # of a logarithm. Finer bits are noise, and would be a quarter of a model's file.
_FOREST_STEP = 2.0**-10


class Trees(NamedTuple):
    """`roots` counts the trees, whose roots are the first nodes."""

    nodes: NDArray[Any]
    values: Floats
    roots: NDArray[np.intp]
    depth: NDArray[np.intp]
    baseline: Floats

    def predict(self, rows: Floats) -> Floats:
        """Of boosted trees, which add up."""
        total: Floats = self.baseline + self.leaves(rows).sum(axis=1)
        return total

    def leaves(self, rows: Floats) -> Floats:
        """By row and tree."""
        if len(rows) > _ROWS_AT_ONCE:
            return np.concatenate([self.leaves(part) for part in np.array_split(rows, len(rows) // 256)])
        flat, starts = rows.ravel(), np.arange(0, rows.size, rows.shape[1])[:, None]
        places = np.arange(int(self.roots))[None, :]
        for _ in range(self.depth):
            nodes = self.nodes.take(places)
            places = nodes["child"] + (flat.take(starts + nodes["feature"]) > nodes["threshold"])
        return np.broadcast_to(self.values.take(places), (len(rows), int(self.roots)))


def export_trees(regressor: Any) -> Trees:
    """From a fitted HistGradientBoostingRegressor, which has no public view of its nodes."""
    trees = [predictors[0].nodes for predictors in regressor._predictors]
    return _packed(trees, max(tree["depth"].max() for tree in trees), regressor._baseline_prediction)


def export_forest(regressor: Any) -> Trees:
    """From a fitted ExtraTreesRegressor. Its thresholds are random, so rounding them loses nothing."""
    trees = [each.tree_ for each in regressor.estimators_]
    return _packed(list(map(_table, trees)), max(tree.max_depth for tree in trees), 0.0)


def _table(tree: Any) -> NDArray[Any]:
    """In the layout of a boosted tree's nodes."""
    columns = {
        "value": np.round(tree.value.ravel() / _FOREST_STEP) * _FOREST_STEP,
        "num_threshold": np.round(tree.threshold / _FOREST_STEP) * _FOREST_STEP,
        "is_leaf": tree.children_left < 0,
        "feature_idx": tree.feature,
        "left": tree.children_left,
        "right": tree.children_right,
    }
    return np.array(list(zip(*columns.values(), strict=True)), [(key, each.dtype) for key, each in columns.items()])


def _packed(trees: list[NDArray[Any]], depth: int, baseline: Any) -> Trees:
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
        np.array(depth, dtype=np.intp),
        np.array(baseline).reshape(()),
    )
