"""A tuning's measured time as a row of the database."""

import json
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from sqlite3 import Connection
from typing import NamedTuple

from aristotle.ir.identity import kernel_key, matching_arrays
from aristotle.ir.kernel import Kernel
from aristotle.ir.steps import KernelVariant, Step
from aristotle.ir.tree import Language
from aristotle.ir.tuning import Tuning
from aristotle.store.checksums import read_available
from aristotle.store.reading import stored_kernel
from aristotle.store.records import TimedVariant, Timing
from aristotle.store.times import description_of, time_of

_TUNE = "tune"


class MeasuredTuning(NamedTuple):
    description: str  # of the kernel, as JSON
    language: Language
    family: str
    tuning: Tuning
    given_us: float
    us: float
    registers: int


def timed_tuning(
    tuning: Tuning, language: Language, family: str, given_us: float, us: float, registers: int = 0, spills: int = 0
) -> TimedVariant:
    """The first step tells it from a pair, and has what the others leave out. `spills` are in bytes."""
    steps = Step.of(_TUNE, language=language, free=tuning.is_free), *tuning.steps()
    plan = {"family": family, "registers": registers, "spilled_bytes": spills}
    return TimedVariant(KernelVariant(steps), plan, Timing(given_us, us, 0, ()))


def measured_tunings(connection: Connection, platform: int, key: str | None = None) -> Iterator[MeasuredTuning]:
    """Rows can be imported from anywhere, so those that are not whole are passed over."""
    for row in read_available(connection, "times", platform, key):
        if row["format"] < 4 or _TUNE not in row["steps"]:
            continue
        time = time_of(row)
        with suppress(LookupError, TypeError, ValueError):
            (first, *steps), plan = time.variant.steps, json.loads(time.plan)
            tuning = Tuning.from_steps(steps, bool(first.parameters["free"]))
            times = time.baseline_us, time.time_us
            if first.name == _TUNE and all(isfinite(us) and us > 0 for us in times):
                about = description_of(row), first.parameters["language"], str(plan["family"])
                yield MeasuredTuning(*about, tuning, *times, int(plan["registers"]))


def measured_speedups(connection: Connection, platform: int, kernel: Kernel, language: Language) -> dict[Tuning, float]:
    found = {}
    for time in measured_tunings(connection, platform, kernel_key(kernel)):
        names = matching_arrays(stored_kernel(time.description), kernel)
        if time.language == language and names.keys() >= set(time.tuning.stage):
            found[time.tuning._replace(stage=tuple(map(names.__getitem__, time.tuning.stage)))] = (
                time.given_us / time.us
            )
    return found
