"""When the honest answer is "cannot tell"."""

import re
from math import exp, log

import numpy as np

from aristotle.costmodel.model.features import FACTS, Floats
from aristotle.costmodel.model.scores import THRESHOLD
from aristotle.ir.vocabulary import Vocabulary

MOST_EXTRAPOLATION = 3.0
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
# What a message calls a fact, by a pattern for its name. The first that matches counts.
_QUANTITIES = {
    "launch_arrays": "number of arrays",
    "active": "share of idle {words.item}s",
    "resident|launch_group": "number or shape of {words.group}s",
    "barriers": "number of barriers once staged",
    "local|cop(y|ied)|tiles|turns|fill|pipelined": "use of {words.local_memory} once staged",
    "_ops|conversions|unpackings|doubles|integers": "amount of arithmetic",
    "iterations|loops": "number of loop iterations",
    "": "amount or pattern of global memory traffic",
}


def _distances(facts: Floats, envelope: Floats) -> Floats:
    return np.asarray(np.maximum(envelope[0] - facts, facts - envelope[1]) * _WEIGHTS)


def extrapolation_of(facts: Floats, envelope: Floats) -> Floats:
    """How far each pair lies outside the least and greatest facts that were measured; 0 inside."""
    return np.asarray(_distances(facts, envelope).max(axis=(1, 2), initial=0))


def widened(margins: Floats, extrapolation: Floats) -> Floats:
    return margins * (1 + extrapolation / 2)


def is_inconclusive(log_speedup: float, margin: float) -> bool:
    return margin > _WIDEST_MARGIN and margin - abs(log_speedup) > log(THRESHOLD)


def doubt(log_speedup: float, margin: float, extrapolation: float) -> str | None:
    """Why a forecast should not be given as a verdict, if there is a reason."""
    if extrapolation > MOST_EXTRAPOLATION:
        return "this kernel or its launch is far outside the range that was measured on this platform"
    if is_inconclusive(log_speedup, margin):
        return "the 90% interval includes both a gain and a loss; a longer `aristotle collect` would narrow it"
    return None


def unmeasured(facts: Floats, envelope: Floats, platform: str, words: Vocabulary) -> str:
    """Names the fact of one pair that lies farthest outside what was measured."""
    worst = int(_distances(facts, envelope).max(axis=0).argmax())
    if FACTS[worst] == "launch_group_items":
        size, least, most = (round(exp(logarithm)) for logarithm in (facts[0, worst], *envelope[:, worst]))
        return f"{words.groups_of(str(size))} were never measured on {platform}, only {least} to {most}; check --group"
    quantity = next(text for pattern, text in _QUANTITIES.items() if re.search(pattern, FACTS[worst]))
    return (
        f"the kernel's {quantity.format(words=words)} is far outside the range measured on {platform};"
        " check the launch and sizes, or time it with `aristotle verify`"
    )
