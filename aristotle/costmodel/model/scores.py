"""Verdicts, and how predictions are scored against measurements."""

from math import exp
from typing import Literal, NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats

Verdict = Literal["gain", "similar", "loss", "unknown"]

THRESHOLD = 1.05
STANDARD_ERRORS = 1.645  # on each side of a 90% interval
# Many kernels sit on a threshold, so a verdict within this error of the measurement counts as right.
_NEAR_ENOUGH = 0.05


class Score(NamedTuple):
    verdicts_right: float
    verdicts_strictly_right: float
    median_error: float
    p90_error: float


def verdict(speedup: float) -> Verdict:
    return "gain" if speedup > THRESHOLD else "loss" if speedup < 1 / THRESHOLD else "similar"


def sides(log_speedups: Floats) -> Floats:
    """Verdicts as 1, 0 and -1."""
    return np.asarray(np.sign(log_speedups) * (np.abs(log_speedups) > np.log(THRESHOLD)))


def is_sure_gain(speedup: float, interval: tuple[float, float]) -> bool:
    """Whether it is a gain, with an interval that allows no loss."""
    return speedup > THRESHOLD and interval[0] >= 1 / THRESHOLD


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def interval_around(speedup: float, margin: float) -> tuple[float, float]:
    return rounded(speedup * exp(-margin)), rounded(speedup * exp(margin))


def quantile(values: Floats, weights: Floats, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def score(predicted: Floats, measured: Floats, weights: Floats, answered: Floats | bool = True) -> Score:
    """From logarithms of speed-ups. A pair that was not `answered` counts as a wrong verdict."""
    errors = np.abs(np.exp(predicted - measured) - 1)
    same = sides(predicted) == sides(measured)
    return Score(
        float(np.average((same | (errors <= _NEAR_ENOUGH)) * answered, weights=weights)),
        float(np.average(same * answered, weights=weights)),
        quantile(errors, weights, 0.5),
        quantile(errors, weights, 0.9),
    )
