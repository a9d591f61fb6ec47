"""Fits the rules' coefficients to measured pairs, and a network to what they leave."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.learning import MEMBERS, fit_forest, fit_network
from aristotle.costmodel.model.model import STEPWISE_UNIT, SpeedupModel, StepwiseModel, estimate_and_rows
from aristotle.costmodel.model.rules import Rules, first_rules
from aristotle.costmodel.model.table import Table

_PAIRS_FOR_RULES = 8000
# Beside the speed-up's error: the weights of each time's error, and of a multiple's distance from its first value.
_TIME_WEIGHT = 0.5
_PRIOR_WEIGHT, _LENT_PRIOR_WEIGHT = 0.1, 0.5
_USUAL_ERROR = 0.04


def fit_rules(table: Table, lent: Rules | None = None) -> Rules:
    every = slice(None, None, len(table.pairs) // _PAIRS_FOR_RULES + 1)
    costs, measured = table.counted.costs[every], table.log_times[every]

    def weighted(rows: Floats) -> Floats:
        return np.concatenate([_TIME_WEIGHT * rows.reshape(-1, rows.shape[-1]), rows[:, 0] - rows[:, 1]])

    first, weight = (lent, _LENT_PRIOR_WEIGHT) if lent else (first_rules(table.inputs), _PRIOR_WEIGHT)
    return solved_rules(first, costs, measured, weighted, weight, _USUAL_ERROR)


def solved_rules(
    first: Rules,
    costs: Floats,
    measured: Floats,
    weighted: Callable[[Floats], Floats],
    prior_weight: float,
    usual_error: float,
) -> Rules:
    """`weighted` makes residuals of the times' errors. It is linear, so it serves slopes too, on the last axis."""
    every = np.append(first.multiples, first.overlap)
    is_used = np.append(costs.reshape(-1, costs.shape[-1]).any(axis=0), True)  # the others would only slow the solver
    start = np.log(every[is_used])

    def rules(logs: Floats) -> Rules:
        found = every.copy()
        found[is_used] = np.exp(logs)
        return Rules(found[:-1], found[-1], first.members)

    def residuals(logs: Floats) -> Floats:
        errors = rules(logs).estimate(costs).log_times - measured
        return np.append(weighted(errors[..., None]), prior_weight * (logs - start))

    def slopes(logs: Floats) -> Floats:
        each = rules(logs).slopes(rules(logs).estimate(costs))[..., is_used]
        return np.concatenate([weighted(each), prior_weight * np.eye(len(logs))])

    # On few times a trial step can overflow, and the solver then takes a shorter one.
    with np.errstate(all="ignore"):
        return rules(least_squares(residuals, start, slopes, loss="soft_l1", f_scale=usual_error, max_nfev=25).x)


def fit_core(
    table: Table, lent: SpeedupModel | StepwiseModel | None = None, members: int = MEMBERS
) -> SpeedupModel | StepwiseModel:
    rules = fit_rules(table, lent and lent.rules)
    estimate, rows = estimate_and_rows(table.counted, rules)
    if table.inputs.is_stepwise:
        targets = np.arcsinh(table.log_speedups / STEPWISE_UNIT)
        return StepwiseModel(rules, fit_forest(rows.stepwise(estimate), targets))
    start = lent.network if isinstance(lent, SpeedupModel) else None
    return SpeedupModel(rules, fit_network(rows.pair, table.log_speedups - estimate.log_speedups, start, members))
