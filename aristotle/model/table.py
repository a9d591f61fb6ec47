"""A platform's measured pairs, counted and ready to learn from."""

from hashlib import blake2b
from itertools import groupby
from math import log, prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from aristotle.counts.streams import Streams
from aristotle.database import reading
from aristotle.database.connection import connect
from aristotle.database.places import Place
from aristotle.database.records import REPEAT_RUN, Platform
from aristotle.errors import AristotleError
from aristotle.kernel.identity import family, structures
from aristotle.model.features import Counted, Floats, count_pairs
from aristotle.plan.plan import Planner

_KERNELS_PER_TASK = 200


class Table(NamedTuple):
    platform: Platform
    pairs: pd.DataFrame
    counted: Counted

    def take(self, chosen: NDArray[np.bool_]) -> "Table":
        return Table(self.platform, self.pairs[chosen].reset_index(drop=True), self.counted.take(chosen))

    @property
    def log_times(self) -> Floats:
        return np.log(self.pairs[["naive_us", "staged_us"]].to_numpy() * 1000)

    @property
    def log_speedups(self) -> Floats:
        return np.log(self.pairs["naive_us"].to_numpy() / self.pairs["staged_us"].to_numpy())

    @property
    def weights(self) -> Floats:
        """Each family's add up to 1."""
        return 1 / self.pairs.groupby("family")["family"].transform("size").to_numpy(dtype=float)

    def folds(self, count: int, purpose: int = 0) -> NDArray[np.intp]:
        """Each pair's fold, by a hash of its family. Each `purpose` splits the families another way."""
        return np.array([blake2b(name.encode()).digest()[purpose] % count for name in self.pairs["family"]])


def load_table(place: Place) -> Table:
    platform = place.platform
    with connect(place.database) as connection:
        measured = list(reading.pairs(connection, platform.name))
        again = {
            (pair.key, pair.stage): pair.speedup
            for pair in reading.pairs(connection, platform.name, REPEAT_RUN)
        }
    if len(measured) < reading.FEWEST_PAIRS:
        raise AristotleError(
            f"{platform.name} has only {len(measured)} pairs; run `aristotle collect` for longer"
        )
    kernels = [list(pairs) for _, pairs in groupby(measured, key=lambda pair: pair.key)]
    tasks = [
        kernels[start : start + _KERNELS_PER_TASK] for start in range(0, len(kernels), _KERNELS_PER_TASK)
    ]
    parts = Parallel(n_jobs=-1 if len(tasks) > 2 else 1)(delayed(_count)(task, platform) for task in tasks)
    pairs = pd.DataFrame([row for rows, _ in parts for row in rows])
    pairs["repeat_speedup"] = [again.get((pair.key, pair.stage), np.nan) for pair in measured]
    return Table(platform, pairs, _joined([counted for _, counted in parts]))


def _joined(parts: list[Counted]) -> Counted:
    return Counted(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _count(kernels: list[list[reading.Measured]], platform: Platform) -> tuple[list[dict[str, Any]], Counted]:
    rows, counted = [], []
    for pairs in kernels:
        kernel = reading.stored_kernel(pairs[0].description)
        planner = Planner(kernel, platform.recipe, platform.device.local_bytes)
        counted.append(count_pairs(Streams(kernel), [planner.plan(pair.stage) for pair in pairs], platform))
        shapes = structures(kernel)
        shared = {
            "family": family(kernel),
            "maps": len(planner.candidates()),
            "log_items": log(prod(kernel.grid)),
            "log_group_width": log(kernel.group[0]),
            "log_group_items": log(kernel.group_items),
        }
        reads = {
            array.name: sum(kernel.repeats(a.loops) for a in own) for array, own in kernel.arrays.items()
        }
        rows += [
            {
                **shared,
                "key": pair.key,
                "stage": pair.stage,
                "staged": tuple((shapes[array], log(reads[array])) for array in pair.stage),
                "naive_us": pair.naive_us,
                "staged_us": pair.staged_us,
            }
            for pair in pairs
        ]
    return rows, _joined(counted)
