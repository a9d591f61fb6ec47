"""Everything that is stored of one platform, apart from any database or file."""

from collections.abc import Sequence
from typing import NamedTuple

from aristotle.store.records import Device, Origin, OutsidePair, Rates
from aristotle.store.staging import staged_variant, staging_of
from aristotle.store.times import StoredTime
from aristotle.transform.plan.recipe import Recipe

# Over twenty times the largest shipped platform.
MOST_BYTES = 512 * 2**20
MOST_RECORDS = 1_000_000
MOST_RECORD_BYTES = 2**20
MOST_PLATFORMS = 200


class StoredKernel(NamedTuple):
    key: str
    description: str  # JSON


class StoredPair(NamedTuple):
    """A variant that only stages arrays, as files spell it. `kernel` counts from 0 among the bundle's."""

    kernel: int
    generator: int
    run: int
    stage: str
    fill: str
    pitch: str
    chunk: int
    reads: str
    plan: str
    cache_policy: str
    naive_us: float
    staged_us: float
    uncertainty: float
    samples_us: bytes

    @property
    def recipe(self) -> Recipe:
        return Recipe._make(self[4:8])

    @property
    def time(self) -> StoredTime:
        return StoredTime(self.generator, self.run, staged_variant(self.stage.split(","), self.recipe), *self[8:])


class StoredVariant(NamedTuple):
    """Any other variant."""

    kernel: int
    time: StoredTime


def stored_as(kernel: int, time: StoredTime) -> StoredPair | StoredVariant:
    if staging := staging_of(time.variant):
        return StoredPair._make((kernel, *time[:2], ",".join(staging.arrays), *staging.recipe, *time[3:]))
    return StoredVariant(kernel, time)


class StoredFailure(NamedTuple):
    kernel: int
    generator: int
    run: int
    stage: str
    kind: str
    message: str


class StoredProbe(NamedTuple):
    probe: str
    version: int
    variant: str
    status: str
    figures: str
    note: str
    measured_at: str


class PlatformFacts(NamedTuple):
    name: str
    device: Device
    rates: Rates | None  # None if other people measured it, with another recipe
    recipes: dict[int, Recipe]  # by the generator's version
    collected_at: str


class PlatformData(NamedTuple):
    facts: PlatformFacts
    kernels: Sequence[StoredKernel] = ()
    pairs: Sequence[StoredPair] = ()
    failures: Sequence[StoredFailure] = ()
    probes: Sequence[StoredProbe] = ()
    outside_pairs: Sequence[OutsidePair] = ()
    origins: Sequence[Origin] = ()
    variants: Sequence[StoredVariant] = ()


class ExportContents(NamedTuple):
    """What one file holds."""

    bundles: list[PlatformData]
    writer: str
    note: str = ""
