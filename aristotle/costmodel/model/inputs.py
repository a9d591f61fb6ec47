"""What a model is given for each variant, and what it believes before any pair is measured."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aristotle.costmodel.model.cost import Cost

Floats = NDArray[np.float64]


class PairCounts(NamedTuple):
    """Pairs. The first axis is the pair, the second the variant: as given, and staged or gathered."""

    costs: Floats
    facts: Floats
    log_limits: Floats  # the least and the most time, by the peak rates


class Inputs(NamedTuple):
    """The meaning of the last axes of `PairCounts`."""

    costs: tuple[Cost, ...]  # for their resources, names and first multiples
    facts: tuple[str, ...]
    surprise: Floats  # how much it counts that a fact is 1 outside the measured range
    overlap: float  # the first power of the norm over resources
    is_stepwise: bool = False  # whether speed-ups hang on a compiler's choices, which the rules foresee poorly
    remarks: tuple[str, ...] = ()  # whatever else changes their meaning

    @property
    def resources(self) -> list[str]:
        return list(dict.fromkeys(cost[0] for cost in self.costs))

    @property
    def names(self) -> list[str]:
        return [*(cost[1] for cost in self.costs), *self.facts, *self.remarks]
