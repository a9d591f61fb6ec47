"""When the honest answer is "cannot tell"."""

import re
from math import exp, log
from typing import NamedTuple

import numpy as np

from aristotle.costmodel.model.inputs import Floats
from aristotle.costmodel.model.scores import THRESHOLD
from aristotle.ir.vocabulary import Vocabulary

MOST_EXTRAPOLATION = 3.0
_WIDEST_MARGIN = log(2)
# A CPU's wide intervals are mostly about the size of a loss, so there a verdict stands if so many trees share it.
_LEAST_AGREEMENT = 0.5

# What a message calls a fact, by a pattern for its name. The first that matches counts.
_QUANTITIES = {
    "launch_arrays": "number of arrays",
    "active": "share of idle {words.item}s",
    "resident|launch_group": "number or shape of {words.group}s",
    "scratch|spilled": "use of scratch memory",
    "barriers": "number of barriers once staged",
    "local|cop(y|ied)|tiles|turns|fill|pipelined": "use of {words.local_memory} once staged",
    "_ops|conversions|unpackings|doubles|integers": "amount of arithmetic",
    "iterations|loops": "number of loop iterations",
    "": "amount or pattern of global memory traffic",
}


class Envelope(NamedTuple):
    """The range of each fact that was measured."""

    least: Floats
    most: Floats
    surprise: Floats  # how much a distance of 1 from it counts

    def distances(self, facts: Floats) -> Floats:
        return np.asarray(np.maximum(self.least - facts, facts - self.most) * self.surprise)

    def extrapolation(self, facts: Floats) -> Floats:
        """How far each pair lies outside it; 0 inside."""
        return np.asarray(self.distances(facts).max(axis=(1, 2), initial=0))


def widened(margins: Floats, extrapolation: Floats) -> Floats:
    return margins * (1 + extrapolation / 2)


def is_inconclusive(log_speedup: float, margin: float) -> bool:
    return margin > _WIDEST_MARGIN and margin - abs(log_speedup) > log(THRESHOLD)


def doubt(log_speedup: float, margin: float, extrapolation: float, agreement: float) -> str | None:
    """Why a forecast should not be given as a verdict, if there is a reason."""
    if extrapolation > MOST_EXTRAPOLATION:
        return "this kernel or its launch is far outside the range that was measured on this platform"
    is_telling = agreement >= _LEAST_AGREEMENT and extrapolation < 1
    if is_inconclusive(log_speedup, margin) and not is_telling:
        return "the 90% interval includes both a gain and a loss; a longer `aristotle collect` would narrow it"
    return None


def unmeasured(facts: Floats, names: tuple[str, ...], envelope: Envelope, platform: str, words: Vocabulary) -> str:
    """Names the fact of one pair that lies farthest outside what was measured."""
    worst = int(envelope.distances(facts).max(axis=0).argmax())
    if names[worst] == "launch_group_items":
        size, least, most = (round(exp(logarithms[worst])) for logarithms in (facts[0], envelope.least, envelope.most))
        return f"{words.groups_of(str(size))} were never measured on {platform}, only {least} to {most}; check --group"
    quantity = next(text for pattern, text in _QUANTITIES.items() if re.search(pattern, names[worst]))
    return (
        f"the kernel's {quantity.format(words=words)} is far outside the range measured on {platform};"
        " check the launch and sizes, or time it with `aristotle verify`"
    )
