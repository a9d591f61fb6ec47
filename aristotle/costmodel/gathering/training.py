"""The table from which a platform's model of gathering is trained."""

from collections.abc import Sequence

import pandas as pd

from aristotle.costmodel.gathering.features import count_gatherings, gathering_inputs
from aristotle.costmodel.gathering.stored import GatheringPair, fingerprint
from aristotle.costmodel.model.table import Table
from aristotle.store.records import Platform


def gathering_table(pairs: Sequence[GatheringPair], platform: Platform) -> Table:
    columns = {
        "family": [pair.family for pair in pairs],
        "key": range(len(pairs)),
        "naive_us": [pair.direct_us for pair in pairs],
        "staged_us": [pair.gathered_us for pair in pairs],
        "repeat_speedup": float("nan"),
    }
    counted = count_gatherings([pair.work for pair in pairs], platform)
    return Table(platform, gathering_inputs(platform), pd.DataFrame(columns), counted, fingerprint(pairs, platform))
