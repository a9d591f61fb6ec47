"""Computes times from a table of costs, and fits the costs' coefficients to measured times.

Products go through `einsum`, since on matrices this small a BLAS spends longer on its threads than on the work.
"""

from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.features import Floats

_PRIOR_WEIGHT = 0.05  # a multiple of e costs as much as one time that is this far off
_OUTLYING = 0.15
_LEAST_PROGRESS = 0.005


class GatheringRules(NamedTuple):
    """The last axis of a table is the cost, and the one before it the variant: direct, gathered."""

    members: Floats  # by cost and resource, of which the first is the launch
    power: float  # how sharply the busiest resource hides the others; at 1 their times add up
    log_multiples: Floats

    def loads(self, table: Floats) -> Floats:
        return np.asarray(np.einsum("pvc,rc->pvr", table, self.members.T * np.exp(self.log_multiples), order="C"))

    def log_times(self, table: Floats) -> Floats:
        loads = self.loads(table)
        return np.log(loads[..., 0] + self._busy(loads))

    def log_speedups(self, table: Floats) -> Floats:
        times = self.log_times(table)
        return times[:, 0] - times[:, 1]

    def loss(self, errors: Floats) -> float:
        sizes = np.abs(errors)
        huber = np.where(sizes < _OUTLYING, sizes**2, _OUTLYING * (2 * sizes - _OUTLYING))
        return float(huber.sum() + _PRIOR_WEIGHT**2 * (self.log_multiples**2).sum())

    def fitted(self, table: Floats, log_times: Floats, steps: int, damping: float) -> "GatheringRules":
        """By damped Gauss-Newton steps, in which outliers count for less."""
        rules, errors, unit = self, log_times - self.log_times(table), np.eye(len(self.log_multiples))
        for _ in range(steps):
            slopes = rules._slopes(table)
            weighted = slopes * (_OUTLYING / np.maximum(np.abs(errors.ravel()), _OUTLYING))
            curvature = np.einsum("ap,bp->ab", weighted, slopes) + (_PRIOR_WEIGHT**2 + damping) * unit
            pull = np.einsum("ap,p->a", weighted, errors.ravel()) - _PRIOR_WEIGHT**2 * rules.log_multiples
            tried = rules._replace(log_multiples=rules.log_multiples + np.linalg.solve(curvature, pull).clip(-1, 1))
            left = log_times - tried.log_times(table)
            progress = 1 - tried.loss(left) / rules.loss(errors)
            rules, errors, damping = (tried, left, damping / 4) if progress > 0 else (rules, errors, 8 * damping + 0.01)
            if 0 < progress < _LEAST_PROGRESS and damping < 0.1:
                break
        return rules

    def _busy(self, loads: Floats) -> Floats:
        return np.asarray((loads[..., 1:] ** self.power).sum(axis=-1) ** (1 / self.power))

    def _slopes(self, table: Floats) -> Floats:
        """Of the times' logarithms by those of the multiples: a row for each cost."""
        loads = self.loads(table)
        busy = self._busy(loads)[..., None]
        shares = np.concatenate([np.ones_like(busy), (loads[..., 1:] / busy) ** (self.power - 1)], axis=-1)
        slopes = table * np.exp(self.log_multiples) * (shares / (loads[..., :1] + busy))[..., self.members.argmax(1)]
        return np.ascontiguousarray(slopes.reshape(-1, table.shape[-1]).T)
