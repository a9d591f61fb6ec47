"""Simpler predictors that the model has to beat. Each gives logarithms of speed-ups for the test pairs."""

import numpy as np

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.learning import fit_network
from aristotle.costmodel.model.scores import quantile
from aristotle.costmodel.model.table import Table

_LAUNCH = ["log_items", "log_group_width", "log_group_items"]


def constant_guess(training: Table, test: Table) -> Floats:
    return np.full(len(test.pairs), quantile(training.log_speedups, training.weights, 0.5))


def regressor_only(training: Table, test: Table) -> Floats:
    """The same network on the same counts, with no rules to start from."""

    def rows(table: Table) -> Floats:
        facts = table.counted.facts
        return np.concatenate([facts[:, 0], facts[:, 1] - facts[:, 0]], axis=1)

    return fit_network(rows(training), training.log_speedups, members=1).predict(rows(test))


def product_of_lookups(training: Table, test: Table) -> Floats:
    """Each staged array's speed-up from the nearest single-MAP kernel of its structure; 1 if there is none."""
    known: dict[str, list[list[float]]] = {}
    singles = training.take(training.pairs["maps"].to_numpy() == 1)
    launches = singles.pairs[_LAUNCH].to_numpy()
    for ((structure, reads),), launch, speedup in zip(
        singles.pairs["staged"], launches, singles.log_speedups, strict=True
    ):
        known.setdefault(structure, []).append([reads, *launch, speedup])
    tables = {structure: np.array(rows) for structure, rows in known.items()}

    def nearest(structure: str, point: list[float]) -> float:
        rows = tables.get(structure)
        return 0.0 if rows is None else float(rows[np.abs(rows[:, :-1] - point).sum(axis=1).argmin(), -1])

    return np.array(
        [
            sum(nearest(structure, [reads, *launch]) for structure, reads in staged)
            for staged, launch in zip(test.pairs["staged"], test.pairs[_LAUNCH].to_numpy(), strict=True)
        ]
    )
