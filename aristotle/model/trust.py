"""When the honest answer is "cannot tell"."""

from math import log

from aristotle.model.scores import THRESHOLD

_MOST_STRANGENESS = 3.0
_WIDEST_MARGIN = log(2)


def doubt(log_speedup: float, margin: float, strangeness: float) -> str | None:
    """Why a forecast should not be given as a verdict, if there is a reason."""
    if strangeness > _MOST_STRANGENESS:
        return "this kernel or its launch is far from anything measured on this platform"
    if margin > _WIDEST_MARGIN and margin - abs(log_speedup) > log(THRESHOLD):
        return "kernels like this one have both gained and lost much on this platform"
    return None
