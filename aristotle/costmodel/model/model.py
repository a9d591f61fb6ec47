"""A platform's model: the rules, the networks that correct them, and how far to trust the result."""

from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats, PairCounts
from aristotle.costmodel.model.network import Network
from aristotle.costmodel.model.peaks import within
from aristotle.costmodel.model.rules import Estimate, Rules
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.model.trust import Envelope, widened

# Its trees learn the arcsinh of a log speed-up over this, which makes them most exact near the thresholds.
STEPWISE_UNIT = 0.1


class Forecast(NamedTuple):
    """For each pair. Times and speed-ups are natural logarithms."""

    log_speedups: Floats
    log_naive_ns: Floats
    margins: Floats  # half the width of the 90% interval
    extrapolation: Floats  # 0 inside the range of what was measured
    by_rules: Estimate


class Rows(NamedTuple):
    """The rules' view of each pair, and its facts."""

    naive: Floats
    pair: Floats


class SpeedupModel(NamedTuple):
    """The rules give a speed-up, and a network corrects it."""

    rules: Rules
    network: Network

    def log_speedups(self, estimate: Estimate, rows: Rows) -> Floats:
        return estimate.log_speedups + self.network.predict(rows.pair)


class StepwiseModel(NamedTuple):
    """Trees give the speed-up, from the rules' view among other things. On a CPU that beats correcting the rules."""

    rules: Rules
    trees: Trees

    def log_speedups(self, estimate: Estimate, rows: Rows) -> Floats:
        return np.sinh(self.trees.predict(rows.pair)) * STEPWISE_UNIT


class Model(NamedTuple):
    core: SpeedupModel | StepwiseModel
    time_network: Network
    error_trees: Trees  # the logarithm of the error to expect
    margin_scale: Floats  # from that to a 90% interval
    repeat_margin: Floats  # 90% of repeated measurements agree within this
    envelope: Envelope

    def forecast(self, counted: PairCounts, added_margin: float = 0, has_own_tiles: bool = False) -> Forecast:
        """`added_margin` is for an error of which the measured pairs know nothing.

        The time's network has seen no kernel that comes with local memory, so it corrects none.
        """
        estimate, rows = estimate_and_rows(counted, self.core.rules)
        log_speedups = self.core.log_speedups(estimate, rows)
        extrapolation = self.envelope.extrapolation(counted.facts)
        errors = self.error_trees.predict(error_rows(rows, estimate, log_speedups))
        log_naive_ns = estimate.log_times[:, 0] + (0 if has_own_tiles else self.time_network.predict(rows.naive))
        log_naive_ns = within(log_naive_ns, counted.log_limits[:, 0])
        return Forecast(
            log_naive_ns - within(log_naive_ns - log_speedups, counted.log_limits[:, 1]),
            log_naive_ns,
            np.hypot(widened(self.margin_scale * np.exp(errors), extrapolation), added_margin),
            extrapolation,
            estimate,
        )


def estimate_and_rows(counted: PairCounts, rules: Rules) -> tuple[Estimate, Rows]:
    estimate = rules.estimate(counted.costs)
    log_times = estimate.log_times[..., None]
    shares = estimate.resources / np.exp(log_times), np.sqrt(np.abs(rules.slopes(estimate)))
    naive, changed = np.concatenate([log_times, *shares, counted.facts], axis=-1).swapaxes(0, 1)
    return estimate, Rows(naive, np.concatenate([naive, changed - naive], axis=1))


def error_rows(rows: Rows, estimate: Estimate, log_speedups: Floats) -> Floats:
    """The error grows with how much the variant changes, and with how much the network had to correct."""
    return np.column_stack([rows.pair, np.abs(log_speedups), np.abs(log_speedups - estimate.log_speedups)])
