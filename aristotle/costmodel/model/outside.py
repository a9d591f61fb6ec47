"""A model for platforms with no probed rates: a Gaussian process over the catalogue's MAPs, at one size.

It is small enough to be fitted when it is asked, and it is judged by leaving out one whole MAP at a time.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.scores import Score, Verdict, quantile, score, verdict
from aristotle.ir.catalogue import CATALOGUE, EMAPS
from aristotle.store.records import OutsidePair

FEWEST_MAPS = 10
_NOISE = 0.05  # of the variance between MAPs
_COVERAGE = 0.9
_LOG_REUSE = {"single": 0.0, "neighbor": 0.5, "block": 1.0, "row": 1.0, "column": 1.0}


class Accuracy(NamedTuple):
    """Each MAP is predicted from the other MAPs. The guess is the commonest verdict among them, over all sizes."""

    pairs: int
    model: Score
    guess: Verdict
    guess_right: float
    margin: float  # 90% of the errors in the logarithm of the speed-up are within this


def _traits(number: int) -> list[float]:
    """Scaled so that a difference of 1 is a large one. A row that moves with x is what scatters a warp's loads."""
    entry = CATALOGUE[number]
    row, column = EMAPS[entry.emap - 1]
    is_long = entry.imap in ("row", "column")
    moves = [1.5 * ("x" in row), 0.5 * ("x" in column), 0.3 * ("y" in row), 0.3 * ("y" in column)]
    return [*moves, 0.5 * ("x+y" in (row, column)), 1.5 * _LOG_REUSE[entry.imap], is_long, 0.5 * (entry.imap == "row")]


def _likeness(numbers: Sequence[int], others: Sequence[int]) -> Floats:
    ours, theirs = (np.array([_traits(number) for number in ids]) for ids in (numbers, others))
    return np.asarray(np.exp(-0.5 * ((ours[:, None] - theirs[None]) ** 2).sum(axis=-1)))


def estimate(pairs: Sequence[OutsidePair], number: int, n: int) -> OutsidePair | None:
    """From the other MAPs at this size, if there are enough of them."""
    others = [pair for pair in pairs if pair.n == n and pair.map != number]
    if len(others) < FEWEST_MAPS:
        return None
    numbers = [pair.map for pair in others]
    logs = np.log([(pair.naive_us, pair.speedup) for pair in others])
    mean = logs.mean(axis=0)
    weights = np.linalg.solve(_likeness(numbers, numbers) + _NOISE * np.eye(len(others)), logs - mean)
    naive_us, speedup = np.exp(mean + _likeness([number], numbers)[0] @ weights).tolist()
    return OutsidePair(number, n, naive_us, naive_us / speedup, None, None)


def leave_one_map_out(pairs: Sequence[OutsidePair]) -> Accuracy | None:
    tested = [(pair, found) for pair in pairs if (found := estimate(pairs, pair.map, pair.n))]
    if not tested:
        return None
    measured, predicted = np.log([(pair.speedup, found.speedup) for pair, found in tested]).T
    guesses = {number: _commonest([p for p in pairs if p.map != number]) for number in {pair.map for pair in pairs}}
    weights = np.ones(len(tested))
    return Accuracy(
        len(tested),
        score(predicted, measured, weights),
        _commonest(pairs),
        float(np.mean([verdict(pair.speedup) == guesses[pair.map] for pair, _ in tested])),
        quantile(np.abs(predicted - measured), weights, _COVERAGE),
    )


def _commonest(pairs: Sequence[OutsidePair]) -> Verdict:
    return Counter(verdict(pair.speedup) for pair in pairs).most_common(1)[0][0]
