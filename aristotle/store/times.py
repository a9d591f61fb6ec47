"""The rows of `times`, `step_lists` and `kernels`, to and from values. Rows of earlier formats are read too."""

from functools import lru_cache
from sqlite3 import Connection, Row
from typing import NamedTuple

from aristotle.ir.steps import KernelVariant, LaunchShape, parse_steps, steps_json
from aristotle.store import earlier
from aristotle.store.packing import packed, unpacked


class StoredTime(NamedTuple):
    generator: int
    run: int
    variant: KernelVariant
    plan: str  # JSON
    cache_policy: str
    baseline_us: float  # of the kernel as given, which ran alternately with this variant
    time_us: float
    uncertainty: float
    samples_us: bytes


def description_of(row: Row) -> str:
    """Of a checked row of times or failures."""
    if row["format"] <= earlier.LAST_FORMAT:
        return earlier.description_of(row)
    return unpacked(row["description"], "descriptions")


def time_of(row: Row) -> StoredTime:
    if row["format"] <= earlier.LAST_FORMAT:
        variant, plan, times = earlier.variant_of(row), row["plan"], (row["naive_us"], row["staged_us"])
    else:
        variant, plan = stored_variant(row["steps"], row["launch"]), unpacked(row["plan"], "plans")
        times = row["baseline_us"], row["time_us"]
    return StoredTime(
        row["generator"], row["run"], variant, plan, row["cache_policy"], *times, row["uncertainty"], row["samples_us"]
    )


@lru_cache(maxsize=1024)
def stored_variant(steps: str, launch: str = "") -> KernelVariant:
    shapes = (tuple(map(int, shape.split("x"))) for shape in launch.split())
    return KernelVariant(parse_steps(steps), LaunchShape(*shapes) if launch else None)


def insert_time(connection: Connection, platform: int, kernel: int, time: StoredTime, replaces: bool = False) -> int:
    """Inside the caller's transaction, which seals the record. Returns the number of rows written."""
    generator, run, variant, plan, *timing = time
    steps = steps_json(variant.steps)
    launch = " ".join("x".join(map(str, shape)) for shape in variant.launch or ())
    connection.execute("INSERT OR IGNORE INTO step_lists VALUES (NULL, ?)", (steps,))
    return connection.execute(
        f"INSERT OR {'REPLACE' if replaces else 'IGNORE'} INTO times"
        " VALUES (?, ?, ?, ?, (SELECT id FROM step_lists WHERE steps = ?), ?, ?, ?, ?, ?, ?, ?)",
        (platform, kernel, generator, run, steps, launch, packed(plan, "plans"), *timing),
    ).rowcount


def stored_description(connection: Connection, key: str, description: str) -> tuple[int, str]:
    """The row of this key, and the description that was first stored under it."""
    row = (key, packed(description, "descriptions"))
    connection.execute("INSERT OR IGNORE INTO kernels VALUES (NULL, ?, ?)", row)
    kernel_id, stored = connection.execute("SELECT id, description FROM kernels WHERE key = ?", (key,)).fetchone()
    return kernel_id, unpacked(stored, "descriptions")
