"""When the honest answer is "cannot tell"."""

from math import log

import numpy as np

from aristotle.costmodel.model.features import FACTS, Floats
from aristotle.costmodel.model.scores import THRESHOLD

_MOST_STRANGENESS = 3.0
_WIDEST_MARGIN = log(2)

# How much a factor of e outside the measured range counts. More of the same work is predictable; a kind of
# launch that was never measured is not.
_KINDS = ("launch_group_items", "launch_arrays", "launch_items_per_active")
_SIZES = (
    "launch_groups", "launch_read_bytes", "launch_written_bytes", "launch_largest_reread_bytes", "launch_rereads",
    "launch_second_pass_bytes",
    "resident_rounds", "resident_busiest_groups", "local_bytes", "load_bytes", "local_load_bytes", "walk_bytes",
    "walk_alignment", "load_spacing", "load_alignment", "store_spacing", "store_alignment",
)  # fmt: skip
_WEIGHTS = np.array([2.5 if fact in _KINDS else 0.2 if fact in _SIZES else 0.7 for fact in FACTS])


def strangeness_of(facts: Floats, envelope: Floats) -> Floats:
    """How far each pair lies outside the least and greatest facts that were measured; 0 inside."""
    outside = np.maximum(envelope[0] - facts, facts - envelope[1])
    return np.asarray((outside * _WEIGHTS).max(axis=(1, 2), initial=0))


def widened(margins: Floats, strangeness: Floats) -> Floats:
    return margins * (1 + strangeness / 2)


def doubt(log_speedup: float, margin: float, strangeness: float) -> str | None:
    """Why a forecast should not be given as a verdict, if there is a reason."""
    if strangeness > _MOST_STRANGENESS:
        return "this kernel or its launch is far from anything measured on this platform"
    if margin > _WIDEST_MARGIN and margin - abs(log_speedup) > log(THRESHOLD):
        return "the interval holds both a gain and a loss; a longer `aristotle collect` would narrow it"
    return None
