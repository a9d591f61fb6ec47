"""What the database holds."""

from typing import Any, Literal, NamedTuple

from aristotle.ir.steps import KernelVariant
from aristotle.transform.plan.recipe import Recipe

# Why a pair was measured: to choose the fill and pitch, to choose the chunk, to learn from, or once more
# to show how well timings repeat.
FILL_RUN, CHUNK_RUN, MAIN_RUN, REPEAT_RUN = -1, 0, 1, 2
CUDA_RUNTIME = "CUDA"


class Device(NamedTuple):
    """What OpenCL or CUDA says of a device. `processor` tells apart CPUs that a runtime gives one name."""

    name: str
    kind: str  # gpu, cpu or other
    compute_units: int
    driver: str
    runtime: str
    processor: str
    local_bytes: int
    group_items: int
    memory_bytes: int
    buffer_bytes: int
    has_doubles: bool

    @property
    def is_nvidia_gpu(self) -> bool:
        return self.kind == "gpu" and (self.runtime == CUDA_RUNTIME or "NVIDIA" in f"{self.name} {self.runtime}")


class Rates(NamedTuple):
    """What the probes measured. Rates are for the whole device, limits for one compute unit."""

    launch_us: float
    groups_per_ns: float
    memory_bytes_per_ns: float
    cache_bytes_per_ns: float
    cache_bytes: float
    cached_loads_per_ns: float
    local_loads_per_ns: float
    memory_latency_ns: float
    cache_latency_ns: float
    nearest_latency_ns: float
    local_latency_ns: float
    barrier_ns: float
    plain_ops_per_ns: float
    special_ops_per_ns: float
    double_ops_per_ns: float
    resident_items: int
    resident_groups: int
    resident_local_bytes: int


class Platform(NamedTuple):
    name: str
    device: Device
    rates: Rates
    recipe: Recipe


class Timing(NamedTuple):
    naive_us: float
    staged_us: float
    uncertainty: float  # the standard error of the speed-up, relative to it
    samples_ns: tuple[tuple[int, int], ...]  # naive and staged, in the order run

    @property
    def speedup(self) -> float:
        return self.naive_us / self.staged_us


class Pair(NamedTuple):
    stage: tuple[str, ...]
    recipe: Recipe
    plan: dict[str, Any]  # the chunks, extents and pitches that the recipe led to
    timing: Timing


class TimedVariant(NamedTuple):
    variant: KernelVariant
    plan: dict[str, Any]  # what the steps led to, where the steps alone do not say
    timing: Timing  # `naive_us` is the kernel as given, and `staged_us` the variant


FailureKind = Literal["build", "launch", "mismatch", "reference", "hang", "crash"]


class Failure(NamedTuple):
    kind: FailureKind
    message: str
    stage: tuple[str, ...] = ()


class OutsidePair(NamedTuple):
    """A catalogue MAP that other people timed with their own kernels. A spread is the IQR over the median."""

    map: int
    n: int
    naive_us: float
    staged_us: float
    naive_spread: float | None
    staged_spread: float | None

    @property
    def speedup(self) -> float:
        return self.naive_us / self.staged_us


class Origin(NamedTuple):
    """A file that added to a platform."""

    sha256: str
    file: str
    writer: str
    note: str
    collected_at: str
    imported_at: str
    pairs: int
