"""The training table: a platform's measured pairs with their features."""

import logging
from hashlib import blake2b
from itertools import groupby, starmap
from math import log, prod
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aristotle.costmodel.counts.streams import Streams
from aristotle.costmodel.model.features import count_pairs, staging_inputs
from aristotle.costmodel.model.inputs import Floats, Inputs, PairCounts
from aristotle.costmodel.model.parallel import in_processes
from aristotle.costmodel.sheets.widths import widths_of
from aristotle.errors import InputError
from aristotle.ir.identity import family, structures
from aristotle.store import checksums, reading
from aristotle.store.connection import connect
from aristotle.store.places import PlatformFiles
from aristotle.store.records import MAIN_RUN, REPEAT_RUN, Platform
from aristotle.transform.plan.plan import Plan, Planner
from aristotle.transform.plan.view import UnstageableError

_KERNELS_PER_TASK = 200
_FEWEST_HASHED_FAMILIES = 40  # fewer are dealt out in turn, or the folds would be far from even


class TooFewPairsError(InputError):
    def __init__(self, platform: str, what_it_has: str) -> None:
        super().__init__("platform", f"{platform} has {what_it_has}; run `aristotle collect` with a larger --budget")


class Table(NamedTuple):
    platform: Platform
    inputs: Inputs
    pairs: pd.DataFrame
    counted: PairCounts
    data: str = ""  # the fingerprint of what was read
    damaged_kernels: int = 0

    def take(self, chosen: NDArray[np.bool_]) -> "Table":
        counted = PairCounts(*(part[chosen] for part in self.counted))
        return Table(self.platform, self.inputs, self.pairs[chosen].reset_index(drop=True), counted)

    @property
    def log_times(self) -> Floats:
        return np.asarray(np.log(self.pairs[["naive_us", "staged_us"]] * 1000))

    @property
    def log_speedups(self) -> Floats:
        return np.asarray(np.log(self.pairs["naive_us"] / self.pairs["staged_us"]))

    @property
    def weights(self) -> Floats:
        """Each family's add up to 1."""
        return np.asarray(1 / self.pairs.groupby("family")["family"].transform("size"))

    def folds(self, count: int, purpose: int = 0) -> NDArray[np.intp]:
        """Each pair's fold, by a hash of its family. Each `purpose` splits the families another way."""
        digests = {name: blake2b(name.encode()).digest()[purpose:] for name in self.pairs["family"].unique()}
        folds = {name: digest[0] % count for name, digest in digests.items()}
        if len(folds) < _FEWEST_HASHED_FAMILIES:
            folds = {name: rank % count for rank, name in enumerate(sorted(digests, key=digests.__getitem__))}
        return np.array([folds[name] for name in self.pairs["family"]])


def load_table(files: PlatformFiles) -> Table:
    with connect(files.database) as connection:
        return read_table(connection, files.platform)


def read_table(connection: Connection, platform: Platform) -> Table:
    with checksums.snapshot(connection):
        platform_id = reading.stored_platform(connection, platform.name).id
        data = reading.fingerprint(connection, platform_id, platform)
        rows, damaged = checksums.read_all(connection, "times", platform_id)
        if damaged:
            checksums.report(checksums.damage(connection, damaged))
    stored = reading.current_pairs(rows, platform.recipe)
    measured = [pair for pair in stored if pair.run == MAIN_RUN]
    again = {(pair.key, pair.stage): pair.speedup for pair in stored if pair.run == REPEAT_RUN}
    kernels = [list(pairs) for _, pairs in groupby(measured, key=lambda pair: pair.key)]
    tasks = [kernels[start : start + _KERNELS_PER_TASK] for start in range(0, len(kernels), _KERNELS_PER_TASK)]
    arguments = [(task, platform) for task in tasks]
    parts = in_processes(_count, arguments) if len(tasks) > 2 else list(starmap(_count, arguments))
    pairs = pd.DataFrame([row for part, _ in parts for row in part])
    if len(pairs) < len(measured):
        message = "Left out %d pairs of %s that this version would stage differently."
        logging.getLogger("aristotle").warning(message, len(measured) - len(pairs), platform.name)
    if len(pairs) < reading.FEWEST_PAIRS:
        raise TooFewPairsError(platform.name, f"only {len(pairs)} pairs")
    pairs["repeat_speedup"] = [again.get(pair, np.nan) for pair in zip(pairs["key"], pairs["stage"], strict=True)]
    counted = joined([counted for _, part in parts for counted in part])
    return Table(platform, staging_inputs(platform), pairs, counted, data, len(damaged))


def joined(parts: list[PairCounts]) -> PairCounts:
    return PairCounts(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _count(
    kernels: list[list[reading.MeasuredPair]], platform: Platform
) -> tuple[list[dict[str, Any]], list[PairCounts]]:
    rows, counted = [], []
    for pairs in kernels:
        kernel = reading.stored_kernel(pairs[0].description)
        planner = Planner(kernel, platform.recipe, platform.device.local_bytes)
        current = [(pair, plan) for pair in pairs if (plan := _todays_plan(planner, pair))]
        if not current:
            continue
        counted.append(
            count_pairs(Streams(kernel, widths_of(platform.device)), [plan for _, plan in current], platform)
        )
        shapes = structures(kernel)
        shared = {
            "family": family(kernel),
            "maps": len(planner.candidates()),
            "log_items": log(prod(kernel.grid)),
            "log_group_width": log(kernel.group[0]),
            "log_group_items": log(kernel.group_items),
        }
        reads = {
            array.name: sum(kernel.repeats(a.loops) for a in accesses) for array, accesses in kernel.arrays.items()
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
            for pair, _ in current
        ]
    return rows, [joined(counted)] if counted else []


def _todays_plan(planner: Planner, pair: reading.MeasuredPair) -> Plan | None:
    try:
        plan = planner.plan(pair.stage)
    except UnstageableError:
        return None
    return plan._replace(is_interior=pair.is_interior) if pair.is_of(plan) else None
