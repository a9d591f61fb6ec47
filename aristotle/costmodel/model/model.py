"""A platform's model: the rules, the networks that correct them, and how far to trust the result."""

from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats, PairCounts
from aristotle.costmodel.model.network import Network
from aristotle.costmodel.model.peaks import within
from aristotle.costmodel.model.rules import Estimate, Rules
from aristotle.costmodel.model.scores import sides
from aristotle.costmodel.model.trees import Trees
from aristotle.costmodel.model.trust import Envelope, doubt, widened

# Its trees learn the arcsinh of a log speed-up over this, which makes them most exact near the thresholds.
STEPWISE_UNIT = 0.1
_SIGN_COPIES = 4


class Forecast(NamedTuple):
    """For each pair. Times and speed-ups are natural logarithms."""

    log_speedups: Floats
    log_naive_ns: Floats
    margins: Floats  # half the width of the 90% interval
    extrapolation: Floats  # 0 inside the range of what was measured
    agreement: Floats  # the share of a forest's trees that give the verdict; 0 where there is no forest
    by_rules: Estimate

    @property
    def doubts(self) -> list[str | None]:
        return list(map(doubt, self.log_speedups, self.margins, self.extrapolation, self.agreement))


class Rows(NamedTuple):
    """The rules' view of each pair, and its facts."""

    naive: Floats
    pair: Floats

    def stepwise(self, estimate: Estimate) -> Floats:
        return np.column_stack([self.pair, estimate.log_speedups])


class Speedups(NamedTuple):
    logs: Floats
    # Of a forest's trees. How far networks differ tells nothing more about their error.
    spread: Floats
    agreement: Floats


class SpeedupModel(NamedTuple):
    """The rules give a speed-up, and a network corrects it."""

    rules: Rules
    network: Network

    def speedups(self, estimate: Estimate, rows: Rows) -> Speedups:
        logs = estimate.log_speedups + self.network.predict(rows.pair)
        return Speedups(logs, *np.zeros((2, len(logs))))


class StepwiseModel(NamedTuple):
    """A forest's median tree gives the speed-up. A mean would blend a vectorised kernel's with a scalar one's."""

    rules: Rules
    forest: Trees

    def speedups(self, estimate: Estimate, rows: Rows) -> Speedups:
        each = np.sinh(self.forest.leaves(rows.stepwise(estimate))) * STEPWISE_UNIT
        middle = np.median(each, axis=1)
        return Speedups(middle, each.std(axis=1), np.mean(sides(each) == sides(middle)[:, None], axis=1))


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
        speedups = self.core.speedups(estimate, rows)
        extrapolation = self.envelope.extrapolation(counted.facts)
        errors = self.error_trees.predict(error_rows(rows, estimate, speedups))
        log_naive_ns = estimate.log_times[:, 0] + (0 if has_own_tiles else self.time_network.predict(rows.naive))
        log_naive_ns = within(log_naive_ns, counted.log_limits[:, 0])
        return Forecast(
            log_naive_ns - within(log_naive_ns - speedups.logs, counted.log_limits[:, 1]),
            log_naive_ns,
            np.hypot(widened(self.margin_scale * np.exp(errors), extrapolation), added_margin),
            extrapolation,
            speedups.agreement,
            estimate,
        )


def estimate_and_rows(counted: PairCounts, rules: Rules) -> tuple[Estimate, Rows]:
    estimate = rules.estimate(counted.costs)
    log_times = estimate.log_times[..., None]
    shares = estimate.resources / np.exp(log_times), np.sqrt(np.abs(rules.slopes(estimate)))
    naive, changed = np.concatenate([log_times, *shares, counted.facts], axis=-1).swapaxes(0, 1)
    return estimate, Rows(naive, np.concatenate([naive, changed - naive], axis=1))


def error_rows(rows: Rows, estimate: Estimate, speedups: Speedups) -> Floats:
    """The error grows with how much the variant changes, the rules are corrected, and a forest's trees differ."""
    signs = np.abs(speedups.logs), np.abs(speedups.logs - estimate.log_speedups), speedups.spread
    # Each split sees only a share of the columns, and these tell the most.
    return np.column_stack([rows.pair, *signs * _SIGN_COPIES])
